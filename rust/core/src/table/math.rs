//! `exp` and `ln` without branches or calls, so that loops over them become vector code.
//!
//! Both are good to about 1e-14, and give the same bits on every processor.

use std::f64::consts::{FRAC_1_SQRT_2, LN_2, LOG2_E};

/// Adding this rounds to an integer, which lands in the low bits of the mantissa.
const ROUNDER: f64 = 1.5 * (1u64 << 52) as f64;
/// `LN_2` in two parts, of which the first times a small integer is exact.
const LN_2_HIGH: f64 = 0.693_145_751_953_125;
const LN_2_LOW: f64 = 1.428_606_820_309_417_3e-6;

/// The larger of two numbers, in one instruction. `f64::max` also orders NaN, which takes three.
#[inline(always)]
pub fn larger(first: f64, second: f64) -> f64 {
    if first > second { first } else { second }
}

/// `e^x` for `x` below 709. It is 0 where that would be subnormal, and for NaN: the difference of
/// two impossible entries.
#[inline(always)]
pub fn exp(x: f64) -> f64 {
    let rounded = x * LOG2_E + ROUNDER;
    let power = rounded - ROUNDER;
    let rest = x - power * LN_2_HIGH - power * LN_2_LOW;
    let square = rest * rest;
    let fourth = square * square;
    let pair = |factorial: f64, next: f64| 1.0 / factorial + rest * (1.0 / (factorial * next));
    let low = (1.0 + rest) + square * pair(2.0, 3.0);
    let middle = pair(24.0, 5.0) + square * pair(720.0, 7.0);
    let high = pair(40_320.0, 9.0) + square * pair(3_628_800.0, 11.0);
    let series = low + fourth * (middle + fourth * high);
    let scaled = f64::from_bits(series.to_bits().wrapping_add(rounded.to_bits() << 52));
    if x > -707.0 { scaled } else { 0.0 }
}

/// `ln x` for a positive `x` that is not subnormal.
#[inline(always)]
pub fn ln_normal(x: f64) -> f64 {
    // Splits x into 2^power times a mantissa between the square roots of 1/2 and 2.
    let biased = x.to_bits().wrapping_add(1f64.to_bits() - FRAC_1_SQRT_2.to_bits()) >> 52;
    let mantissa = f64::from_bits(x.to_bits().wrapping_sub(biased.wrapping_sub(1023) << 52));
    let power = f64::from_bits(ROUNDER.to_bits() | biased) - (ROUNDER + 1023.0);
    let ratio = (mantissa - 1.0) / (mantissa + 1.0);
    let square = ratio * ratio;
    let fourth = square * square;
    let eighth = fourth * fourth;
    let pair = |odd: f64| 2.0 / odd + square * (2.0 / (odd + 2.0));
    let high = pair(9.0) + fourth * pair(13.0) + eighth * (2.0 / 17.0);
    power * LN_2 + ratio * (pair(1.0) + fourth * pair(5.0) + eighth * high)
}

/// `ln x` for any finite `x` that is not negative.
#[inline(always)]
pub fn ln(x: f64) -> f64 {
    let subnormal = x < f64::MIN_POSITIVE;
    let (scale, shift) = if subnormal { ((1u64 << 60) as f64, 60.0 * LN_2) } else { (1.0, 0.0) };
    let logarithm = ln_normal(x * scale) - shift;
    if x > 0.0 { logarithm } else { f64::NEG_INFINITY }
}

/// `ln(e^first + e^second)`.
pub fn ln_add(first: f64, second: f64) -> f64 {
    larger(first, second) + ln_normal(1.0 + exp(-(first - second).abs()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn exp_and_ln_agree_with_the_standard_library() {
        for step in -70_000..70_000 {
            let x = f64::from(step) * 0.010_03;
            assert!((exp(x) / x.exp() - 1.0).abs() < 2e-14, "exp({x})");
            assert!((ln(x.exp()) - x).abs() < 1e-15 * (1.0 + x.abs()), "ln(exp({x}))");
        }
        assert!((ln(5e-324) - 5e-324f64.ln()).abs() < 1e-12);
    }

    #[test]
    fn zero_and_one_are_exact() {
        assert_eq!([exp(f64::NEG_INFINITY), exp(f64::NAN), exp(0.0)], [0.0, 0.0, 1.0]);
        assert_eq!([ln(0.0), ln(1.0)], [f64::NEG_INFINITY, 0.0]);
        assert_eq!(ln_add(f64::NEG_INFINITY, f64::NEG_INFINITY), f64::NEG_INFINITY);
    }
}
