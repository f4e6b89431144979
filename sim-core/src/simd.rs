//! The host's vector instructions, chosen at run time.

use fearless_simd::Level;

#[derive(Clone, Copy, Debug)]
pub struct SimdLevel(pub(crate) Level);

impl SimdLevel {
    pub fn best() -> Self {
        Self(Level::new())
    }

    /// Every level that this host can run. They all give the same results.
    pub fn available() -> Vec<Self> {
        let best = Level::new();
        #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
        let levels = [
            best.as_sse2().map(Level::Sse2),
            best.as_avx2().map(Level::Avx2),
            best.as_avx512().map(Level::Avx512),
        ];
        #[cfg(not(any(target_arch = "x86", target_arch = "x86_64")))]
        let levels = [Some(best)];
        levels.into_iter().flatten().map(Self).collect()
    }
}

/// A build with `LANESIM_QUICK_BUILD` set has only the baseline's loops, and compiles sooner.
#[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
pub(crate) const EVERY_LEVEL: bool = option_env!("LANESIM_QUICK_BUILD").is_none();

/// Runs `$body`, compiled once for each level, with `$simd` as that level's token.
///
/// SSE4.2 gets no copy of its own: every hot loop is compiled for each level, and that takes time.
macro_rules! dispatch {
    ($level:expr, $simd:pat => $body:expr) => {{
        #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
        let result = match $level {
            fearless_simd::Level::Avx512(token) if const { $crate::simd::EVERY_LEVEL } => dispatch!(@with token, $simd => $body),
            fearless_simd::Level::Avx2(token) if const { $crate::simd::EVERY_LEVEL } => dispatch!(@with token, $simd => $body),
            other => dispatch!(@with other.as_sse2().expect("x86 hosts have SSE2"), $simd => $body),
        };
        #[cfg(not(any(target_arch = "x86", target_arch = "x86_64")))]
        let result = fearless_simd::dispatch!($level, $simd => $body);
        result
    }};
    (@with $token:expr, $simd:pat => $body:expr) => {{
        let token = $token;
        let $simd = token;
        fearless_simd::Simd::vectorize(token, #[inline(always)] || $body)
    }};
}
pub(crate) use dispatch;

/// Asks the host to bring `value` into its cache, and does not wait for that.
#[inline(always)]
pub(crate) fn prefetch<T>(value: &T) {
    prefetch_at(value);
}

/// The same for any address, even one that holds nothing.
#[inline(always)]
pub(crate) fn prefetch_at<T>(address: *const T) {
    #[cfg(target_arch = "x86_64")]
    if let Some(token) = Level::baseline().as_sse2() {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        fearless_simd::kernel!(
            #[inline(always)]
            fn fetch(token: Sse2, address: *const i8) {
                _mm_prefetch::<_MM_HINT_T0>(address)
            }
        );
        fetch(token, address.cast());
    }
    #[cfg(not(target_arch = "x86_64"))]
    let _ = address;
}
