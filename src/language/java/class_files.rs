//! Reads the names and texts in a class file, so that the leak sweep can know a compiled copy of the answer.

use crate::tree::file_name;

const MAGIC: &[u8] = b"\xca\xfe\xba\xbe";
/// The offset of the constant pool's size, after the magic number and two version numbers.
const POOL_SIZE_OFFSET: usize = 8;

/// The texts in the constant pool, which section 4.4 of the JVM's specification describes. `None` for any other file.
pub fn words(bytes: &[u8]) -> Option<Vec<&[u8]>> {
    if !bytes.starts_with(MAGIC) {
        return None;
    }
    let number_at = |offset: usize| Some(usize::from(u16::from_be_bytes(*bytes.get(offset..)?.first_chunk()?)));
    let pool_size = number_at(POOL_SIZE_OFFSET)?;
    let mut words = Vec::new();
    let mut offset = POOL_SIZE_OFFSET + 2;
    let mut index = 1;
    while index < pool_size {
        let tag = *bytes.get(offset)?;
        let length = match tag {
            1 => 2 + number_at(offset + 1)?,
            7 | 8 | 16 | 19 | 20 => 2,
            15 => 3,
            3 | 4 | 9..=12 | 17 | 18 => 4,
            5 | 6 => 8,
            _ => return None,
        };
        if tag == 1 {
            let text = bytes.get(offset + 3..offset + 1 + length)?;
            words.push(text);
            // From Java 9 on, texts that are joined become one, with a 1 in the place of each value.
            if text.contains(&1) {
                words.extend(text.split(|byte| *byte == 1));
            }
        }
        offset += 1 + length;
        // A long or a double takes two places.
        index += if length == 8 && tag != 1 { 2 } else { 1 };
    }
    Some(words)
}

/// Whether a class file has the name of a source file, or is of a class within that. Shading changes only the package.
pub fn is_named_after(class_path: &str, source_path: &str) -> bool {
    let outer_class = class_path.rsplit(['/', ' ']).next().and_then(|name| name.split(['$', '.']).next());
    outer_class == file_name(source_path).strip_suffix(".java")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_texts_of_the_constant_pool_are_read_past_other_constants() {
        let class = b"\xca\xfe\xba\xbe\0\0\0\x34\0\x06\x01\0\x06locate\x05\0\0\0\0\0\0\0\x01\x07\0\x01\x01\0\x03a\x01b";
        assert_eq!(words(class).unwrap(), [&b"locate"[..], b"a\x01b", b"a", b"b"]);
        assert_eq!(words(&class[..class.len() - 1]), None);
        assert_eq!(words(b"class Shelf {}"), None);
    }

    #[test]
    fn a_shaded_or_nested_class_keeps_the_name_of_its_source() {
        assert!(is_named_after("/opt/jars/a.jar > shaded/org/Shelf$1.class", "src/org/Shelf.java"));
        assert!(is_named_after("a.jar > Shelf.class", "Shelf.java"));
        assert!(!is_named_after("a.jar > org/ShelfTest.class", "src/org/Shelf.java"));
    }
}
