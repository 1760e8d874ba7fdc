//! Crockford's base32, the text form of ULIDs and TSIDs.

const ALPHABET: &[u8; 32] = b"0123456789ABCDEFGHJKMNPQRSTVWXYZ";
const INVALID: u8 = 0xff;

/// Each digit's value, in either case. Crockford's look-alikes (I, L and O) are left out: no generator writes them, and
/// they would let words such as `conversations` pass for IDs.
const VALUES: [u8; 256] = {
    let mut values = [INVALID; 256];
    let mut value = 0;
    while value < ALPHABET.len() {
        values[ALPHABET[value] as usize] = value as u8;
        values[ALPHABET[value].to_ascii_lowercase() as usize] = value as u8;
        value += 1;
    }
    values
};

pub(super) fn is_digit(byte: u8) -> bool {
    VALUES[usize::from(byte)] != INVALID
}

/// The low `5 * N` bits of `value`, as ASCII.
pub(super) fn encode<const N: usize>(value: u128) -> [u8; N] {
    std::array::from_fn(|index| ALPHABET[(value >> (5 * (N - 1 - index))) as usize & 31])
}

/// The number that `text` spells, if every character is a digit and the number fits `bits` bits.
#[inline]
pub(super) fn decode<const N: usize>(text: &[u8; N], bits: usize) -> Option<u128> {
    let (mut number, mut seen) = (0, 0);
    for &byte in text {
        let value = VALUES[usize::from(byte)];
        number = number << 5 | u128::from(value);
        seen |= value;
    }
    let first_fits = VALUES[usize::from(text[0])] >> (bits - 5 * (N - 1)) == 0;
    (seen != INVALID && first_fits).then_some(number)
}
