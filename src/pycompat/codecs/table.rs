//! The one table of encodings.

use encoding_rs as web;
use oem_cp::code_table as dos;

use super::Codec;
use super::amendments::{
    BIG5, CP932, CP950, EUC_JP, EUC_KR, GB2312, GB18030, GBK, ISO, KOI8_U, SAME, SHIFT_JIS, TIS_620, WINDOWS,
};
use super::charset::{Amendments, Charset};
use super::wide::{Order, Wide};

/// Each with Python's name for it, and Python's aliases without their punctuation.
#[rustfmt::skip]
static ENCODINGS: &[(&str, Codec, &str)] = &[
    ("utf-8", Codec::Utf8, "cp65001 u8 utf utf8ucs2 utf8ucs4"),
    ("utf-8-sig", Codec::Utf8Marked, ""),
    ("utf-16", wide(2, Order::Marked), "u16"),
    ("utf-16-le", wide(2, Order::Little), "unicodelittleunmarked"),
    ("utf-16-be", wide(2, Order::Big), "unicodebigunmarked"),
    ("utf-32", wide(4, Order::Marked), "u32"),
    ("utf-32-le", wide(4, Order::Little), ""),
    ("utf-32-be", wide(4, Order::Big), ""),
    ("unicode-escape", Codec::UnicodeEscape, ""),
    ("ascii", Codec::Charset(Charset::UpTo(0x7f)), "646 ansix341968 ansix341986 cp367 csascii ibm367 iso646irv1991 iso646us isoir6 us usascii"),
    ("latin-1", Codec::Charset(Charset::UpTo(0xff)), "8859 cp819 csisolatin1 ibm819 iso8859 iso88591 iso885911987 isoir100 l1 latin"),
    ("iso8859-2", web(&web::ISO_8859_2_INIT, &SAME), "csisolatin2 iso885921987 isoir101 l2 latin2"),
    ("iso8859-3", web(&web::ISO_8859_3_INIT, &SAME), "csisolatin3 iso885931988 isoir109 l3 latin3"),
    ("iso8859-4", web(&web::ISO_8859_4_INIT, &SAME), "csisolatin4 iso885941988 isoir110 l4 latin4"),
    ("iso8859-5", web(&web::ISO_8859_5_INIT, &SAME), "csisolatincyrillic cyrillic iso885951988 isoir144"),
    ("iso8859-6", web(&web::ISO_8859_6_INIT, &SAME), "arabic asmo708 csisolatinarabic ecma114 iso885961987 isoir127"),
    ("iso8859-7", web(&web::ISO_8859_7_INIT, &SAME), "csisolatingreek ecma118 elot928 greek greek8 iso885971987 isoir126"),
    ("iso8859-8", web(&web::ISO_8859_8_INIT, &SAME), "csisolatinhebrew hebrew iso885981988 isoir138"),
    ("iso8859-9", web(&web::WINDOWS_1254_INIT, &ISO), "csisolatin5 iso885991989 isoir148 l5 latin5"),
    ("iso8859-10", web(&web::ISO_8859_10_INIT, &SAME), "csisolatin6 iso8859101992 isoir157 l6 latin6"),
    ("iso8859-11", web(&web::WINDOWS_874_INIT, &ISO), "iso8859112001 thai"),
    ("iso8859-13", web(&web::ISO_8859_13_INIT, &SAME), "l7 latin7"),
    ("iso8859-14", web(&web::ISO_8859_14_INIT, &SAME), "iso8859141998 isoceltic isoir199 l8 latin8"),
    ("iso8859-15", web(&web::ISO_8859_15_INIT, &SAME), "l9 latin9"),
    ("iso8859-16", web(&web::ISO_8859_16_INIT, &SAME), "iso8859162001 isoir226 l10 latin10"),
    ("tis-620", web(&web::WINDOWS_874_INIT, &TIS_620), "isoir166 tis6200 tis62025290 tis62025291"),
    ("cp874", web(&web::WINDOWS_874_INIT, &WINDOWS), "windows874"),
    ("cp1250", web(&web::WINDOWS_1250_INIT, &WINDOWS), "1250 windows1250"),
    ("cp1251", web(&web::WINDOWS_1251_INIT, &WINDOWS), "1251 windows1251"),
    ("cp1252", web(&web::WINDOWS_1252_INIT, &WINDOWS), "1252 windows1252"),
    ("cp1253", web(&web::WINDOWS_1253_INIT, &WINDOWS), "1253 windows1253"),
    ("cp1254", web(&web::WINDOWS_1254_INIT, &WINDOWS), "1254 windows1254"),
    ("cp1255", web(&web::WINDOWS_1255_INIT, &WINDOWS), "1255 windows1255"),
    ("cp1256", web(&web::WINDOWS_1256_INIT, &WINDOWS), "1256 windows1256"),
    ("cp1257", web(&web::WINDOWS_1257_INIT, &WINDOWS), "1257 windows1257"),
    ("cp1258", web(&web::WINDOWS_1258_INIT, &WINDOWS), "1258 windows1258"),
    ("cp437", dos(&dos::DECODING_TABLE_CP437), "437 cspc8codepage437 ibm437"),
    ("cp737", dos(&dos::DECODING_TABLE_CP737), ""),
    ("cp775", dos(&dos::DECODING_TABLE_CP775), "775 cspc775baltic ibm775"),
    ("cp850", dos(&dos::DECODING_TABLE_CP850), "850 cspc850multilingual ibm850"),
    ("cp852", dos(&dos::DECODING_TABLE_CP852), "852 cspcp852 ibm852"),
    ("cp855", dos(&dos::DECODING_TABLE_CP855), "855 csibm855 ibm855"),
    ("cp858", dos(&dos::DECODING_TABLE_CP858), "858 csibm858 ibm858"),
    ("cp860", dos(&dos::DECODING_TABLE_CP860), "860 csibm860 ibm860"),
    ("cp861", dos(&dos::DECODING_TABLE_CP861), "861 cpis csibm861 ibm861"),
    ("cp862", dos(&dos::DECODING_TABLE_CP862), "862 cspc862latinhebrew ibm862"),
    ("cp863", dos(&dos::DECODING_TABLE_CP863), "863 csibm863 ibm863"),
    ("cp865", dos(&dos::DECODING_TABLE_CP865), "865 csibm865 ibm865"),
    ("cp866", dos(&dos::DECODING_TABLE_CP866), "866 csibm866 ibm866"),
    ("koi8-r", web(&web::KOI8_R_INIT, &SAME), "cskoi8r"),
    ("koi8-u", web(&web::KOI8_U_INIT, &KOI8_U), ""),
    ("mac-roman", web(&web::MACINTOSH_INIT, &SAME), "macintosh"),
    ("mac-cyrillic", web(&web::X_MAC_CYRILLIC_INIT, &SAME), ""),
    ("shift-jis", web(&web::SHIFT_JIS_INIT, &SHIFT_JIS), "csshiftjis sjis xmacjapanese"),
    ("cp932", web(&web::SHIFT_JIS_INIT, &CP932), "932 ms932 mskanji"),
    ("euc-jp", web(&web::EUC_JP_INIT, &EUC_JP), "ujis"),
    ("euc-kr", web(&web::EUC_KR_INIT, &EUC_KR), "korean ksc5601 ksc56011987 ksx1001 xmackorean"),
    ("cp949", web(&web::EUC_KR_INIT, &SAME), "949 ms949 uhc"),
    ("gb2312", web(&web::GBK_INIT, &GB2312), "chinese csiso58gb231280 euccn eucgb2312cn gb23121980 gb231280 isoir58 xmacsimpchinese"),
    ("gbk", web(&web::GBK_INIT, &GBK), "936 cp936 ms936"),
    ("gb18030", web(&web::GB18030_INIT, &GB18030), "gb180302000"),
    ("big5", web(&web::BIG5_INIT, &BIG5), "big5tw csbig5 xmactradchinese"),
    ("cp950", web(&web::BIG5_INIT, &CP950), "950 ms950"),
];

pub fn find(name: &str) -> Option<(&'static str, Codec)> {
    let is_spelt = |known: &str| letters(known).eq(letters(name));
    let found = ENCODINGS
        .iter()
        .find(|(name, _, aliases)| is_spelt(name) || aliases.split_whitespace().any(is_spelt));
    found.map(|(name, codec, _)| (*name, *codec))
}

fn letters(name: &str) -> impl Iterator<Item = char> {
    name.chars().filter(char::is_ascii_alphanumeric).map(|letter| letter.to_ascii_lowercase())
}

const fn wide(width: usize, order: Order) -> Codec {
    Codec::Wide(Wide { width, order })
}

const fn web(encoding: &'static web::Encoding, python: &'static Amendments) -> Codec {
    Codec::Charset(Charset::Web(encoding, python))
}

const fn dos(table: &'static [char; 128]) -> Codec {
    Codec::Charset(Charset::Upper(table))
}
