//! Where Python's encodings differ from the web's of the same name, which are supersets or later editions.

use super::charset::Amendments;

pub const SAME: Amendments =
    Amendments { own: &[], near: &[], lacks: |_, _| false, direct: 0x80, unwritten: 0..0 };

/// The web reads these ISO encodings as Windows ones, which have letters in place of the control characters.
pub const ISO: Amendments = Amendments { direct: 0xa0, ..SAME };
pub const TIS_620: Amendments = Amendments { lacks: |code, _| code == 0xa0, ..ISO };

/// The web fills the gaps with control characters, and one in cp1255 with a vowel point.
pub const WINDOWS: Amendments =
    Amendments { lacks: |_, letter| letter.is_control() || letter == '\u{5ba}', ..SAME };

pub const KOI8_U: Amendments = Amendments { own: &[(0xae, '╝'), (0xbe, '╬')], ..SAME };

const JIS_SYMBOLS: &[(u32, char)] =
    &[(0x8160, '\u{301c}'), (0x8161, '‖'), (0x817c, '\u{2212}'), (0x8191, '¢'), (0x8192, '£'), (0x81ca, '¬')];
const JIS_ROMAN: &[(u32, char)] = &[(0x5c, '¥'), (0x7e, '\u{203e}')];

pub const SHIFT_JIS: Amendments = Amendments {
    own: JIS_SYMBOLS,
    near: JIS_ROMAN,
    lacks: |code, _| matches!(code, 0x80 | 0x8740..=0x879c | 0xed40..),
    ..SAME
};

pub const CP932: Amendments = Amendments {
    own: &[(0xa0, '\u{f8f0}'), (0xfd, '\u{f8f1}'), (0xfe, '\u{f8f2}'), (0xff, '\u{f8f3}')],
    near: JIS_SYMBOLS,
    unwritten: 0xed40..0xfa40,
    ..SAME
};

pub const EUC_JP: Amendments = Amendments {
    own: &[
        (0xa1c1, '\u{301c}'),
        (0xa1c2, '‖'),
        (0xa1dd, '\u{2212}'),
        (0xa1f1, '¢'),
        (0xa1f2, '£'),
        (0xa2cc, '¬'),
        (0x8f_a2b7, '~'),
    ],
    lacks: |code, _| matches!(code, 0xada1..=0xadfc | 0xf9a1..=0xfcfe),
    near: JIS_ROMAN,
    unwritten: 0x8f_a2af..0x8f_ede4,
    ..SAME
};

pub const EUC_KR: Amendments = Amendments { lacks: |code, _| !is_euc_pair(code) || code == 0xa4d4, ..SAME };

pub const GB2312: Amendments = Amendments {
    own: &[(0xa1a4, '\u{30fb}'), (0xa1aa, '\u{2015}')],
    lacks: |code, letter| {
        !is_euc_pair(code)
            || is_private(letter)
            || matches!(code, 0xa2a1..=0xa2aa | 0xa2e3 | 0xa6d9..=0xa6f5 | 0xa8bb..=0xa8c0)
    },
    ..SAME
};

pub const GBK: Amendments = Amendments {
    lacks: |code, letter| {
        is_private(letter)
            || matches!(code, 0x80 | 0xa2e3 | 0xa3a0 | 0xa6d9..=0xa6df | 0xa6ec | 0xa6ed | 0xa6f3)
            || matches!(code, 0xa8bc | 0xa8bf | 0xa989..=0xa995 | 0xfe50..)
    },
    ..SAME
};

/// Python has the edition of 2000, in which these were still private.
#[rustfmt::skip]
pub const GB18030: Amendments = Amendments {
    own: &[
        (0xa3a0, '\u{e5e5}'), (0xa6d9, '\u{e78d}'), (0xa6da, '\u{e78e}'), (0xa6db, '\u{e78f}'),
        (0xa6dc, '\u{e790}'), (0xa6dd, '\u{e791}'), (0xa6de, '\u{e792}'), (0xa6df, '\u{e793}'),
        (0xa6ec, '\u{e794}'), (0xa6ed, '\u{e795}'), (0xa6f3, '\u{e796}'), (0xa8bc, '\u{e7c7}'),
        (0xfe59, '\u{e81e}'), (0xfe61, '\u{e826}'), (0xfe66, '\u{e82b}'), (0xfe67, '\u{e82c}'),
        (0xfe6d, '\u{e832}'), (0xfe7e, '\u{e843}'), (0xfe90, '\u{e854}'), (0xfea0, '\u{e864}'),
        (0x8135_f437, '\u{1e3f}'),
    ],
    lacks: |code, _| code == 0x80,
    ..SAME
};

#[rustfmt::skip]
pub const BIG5: Amendments = Amendments {
    own: &[
        (0xa145, '\u{2022}'), (0xa14e, '\u{ff64}'), (0xa1c2, '\u{203e}'), (0xa1e3, '\u{223c}'),
        (0xa1f2, '\u{2641}'), (0xa1f3, '\u{2609}'), (0xa241, '\u{ff0f}'), (0xa242, '\u{ff3c}'),
        (0xa244, '¥'), (0xa246, '¢'), (0xa247, '£'),
        (0xa2a4, '═'), (0xa2a5, '╞'), (0xa2a6, '╪'), (0xa2a7, '╡'), (0xc969, '仝'),
    ],
    lacks: |code, _| is_outside_cp950(code) || code == 0xa3e1 || code >= 0xf9d6,
    ..SAME
};

pub const CP950: Amendments = Amendments {
    own: &[(0xa2a4, '═'), (0xa2a5, '╞'), (0xa2a6, '╪'), (0xa2a7, '╡'), (0xc969, '仝'), (0xf9fe, '▓')],
    near: BIG5.own,
    lacks: |code, _| is_outside_cp950(code),
    ..SAME
};

fn is_euc_pair(code: u32) -> bool {
    matches!(code.to_be_bytes(), [0, 0, 0xa1..=0xff, 0xa1..=0xff])
}

fn is_private(letter: char) -> bool {
    ('\u{e000}'..='\u{f8ff}').contains(&letter)
}

/// Python has kana and Cyrillic from 0xC6A1 on, but in another order than the web, so they are refused.
fn is_outside_cp950(code: u32) -> bool {
    matches!(code, ..0xa140 | 0xa3c0..=0xa3e0 | 0xc6a1..=0xc8fe | 0xfa40..)
}
