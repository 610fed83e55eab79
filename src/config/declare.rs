//! The macro behind the table of settings.

/// Declares structs whose fields are settings, and `SETTINGS`, which describes each of those fields.
///
/// Each struct gets `Default`, `from_values` and `to_values`. The fields in a `with` block are not
/// settings, and start as their type's default.
macro_rules! settings {
    ($(
        $(#[$struct_attribute:meta])*
        pub struct $name:ident {$(
            $(#[doc = $help:literal])+
            $field:ident: $type:ty = $default:expr, $rules:expr;
        )+} $(with {$(
            $(#[$extra_attribute:meta])*
            pub $extra:ident: $extra_type:ty,
        )+})?
    )+) => {
        /// Every setting, in the order of the table.
        pub static SETTINGS: std::sync::LazyLock<Vec<$crate::config::setting::Setting>> =
            std::sync::LazyLock::new(|| vec![$($(
                $crate::config::setting::Setting::new::<$type>(
                    stringify!($field),
                    concat!($($help),+),
                    $rules,
                ),
            )+)+]);

        $(
            $(#[$struct_attribute])*
            #[derive(Clone, Debug, PartialEq)]
            pub struct $name {
                $($(#[doc = $help])+ pub $field: $type,)+
                $($($(#[$extra_attribute])* pub $extra: $extra_type,)+)?
            }

            impl $name {
                /// Reads each setting from checked `values`, or takes its default.
                pub(super) fn from_values(values: &$crate::config::setting::Values) -> Self {
                    Self {
                        $($field: values
                            .get(&$rules.key(stringify!($field)))
                            .and_then(|value| serde::Deserialize::deserialize(value).ok())
                            .unwrap_or($default),)+
                        $($($extra: Default::default(),)+)?
                    }
                }

                /// Returns the value of each setting.
                pub(super) fn to_values(&self) -> $crate::config::setting::Values {
                    FromIterator::from_iter([$(
                        ($rules.key(stringify!($field)), serde_json::json!(self.$field)),
                    )+])
                }
            }

            impl Default for $name {
                fn default() -> Self {
                    Self::from_values(&Default::default())
                }
            }
        )+
    };
}

pub(super) use settings;
