//! A counter-based generator: a draw depends on its key and its number, never on who asks.

/// The draws of one key, in order.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Stream(u64);

impl Stream {
    /// Odd, and close to 2^64 over the golden ratio, as in SplitMix64.
    pub const STEP: u64 = 0x9e37_79b9_7f4a_7c15;

    #[inline]
    pub fn new(key: u64) -> Self {
        Self(mix(key))
    }

    /// The stream of a longer key: this one's, then `part`.
    #[inline]
    pub fn branch(self, part: u64) -> Self {
        Self::new(self.0.wrapping_add(part.wrapping_add(1).wrapping_mul(Self::STEP)))
    }

    /// The bits that all its draws follow from. No two branches of one stream have the same.
    #[inline]
    pub fn state(self) -> u64 {
        self.0
    }

    #[inline]
    pub fn next(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(Self::STEP);
        mix(self.0)
    }

    /// A draw below `bound`, with a bias of at most `bound / 2^64`.
    #[inline]
    pub fn below(&mut self, bound: u64) -> u64 {
        ((u128::from(self.next()) * u128::from(bound)) >> 64) as u64
    }

    /// A draw below `bound`, with no bias: the few draws that would cause one are made again.
    #[inline]
    pub fn exactly_below(&mut self, bound: u64) -> u64 {
        loop {
            let product = u128::from(self.next()) * u128::from(bound);
            if product as u64 >= bound || product as u64 >= bound.wrapping_neg() % bound {
                return (product >> 64) as u64;
            }
        }
    }

    /// A draw from [0, 1).
    #[inline]
    pub fn fraction(&mut self) -> f64 {
        (self.next() >> 11) as f64 / (1u64 << 53) as f64
    }

    /// A count that is close to Poisson-distributed. It avoids `exp`, whose bits vary by platform.
    #[inline]
    pub fn poisson(&mut self, mean: f64) -> usize {
        if mean > 64.0 {
            let normal = (0..12).fold(-6.0, |sum, _| sum + self.fraction());
            return (mean + mean.sqrt() * normal + 0.5) as usize;
        }
        // (1 - mean / 2^20)^(2^20) is just below exp(-mean).
        let floor = (0..20).fold(1.0 - mean / f64::from(1 << 20), |power, _| power * power);
        let (mut product, mut count) = (self.fraction(), 0);
        while product > floor {
            product *= self.fraction();
            count += 1;
        }
        count
    }
}

/// SplitMix64's bijective finalizer.
#[inline]
fn mix(mut bits: u64) -> u64 {
    bits = (bits ^ (bits >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    bits = (bits ^ (bits >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    bits ^ (bits >> 31)
}

#[cfg(test)]
mod tests {
    use super::Stream;

    #[test]
    fn the_lowest_third_comes_up_a_third_of_the_time() {
        for third in [1 << 29, 1 << 62] {
            let mut random = Stream::new(1);
            let draws = Vec::from_iter((0..90_000).map(|_| random.exactly_below(3 * third)));
            // Five standard deviations. A remainder would bias the first count, and a product the second.
            assert!(draws.iter().filter(|&&draw| draw < third).count().abs_diff(30_000) < 707);
            assert!(draws.iter().filter(|&&draw| draw % 3 == 0).count().abs_diff(30_000) < 707);
        }
    }
}
