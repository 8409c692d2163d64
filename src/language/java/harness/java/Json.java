package auraforge;

import java.lang.reflect.Array;
import java.util.ArrayList;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.StringJoiner;

/** Reads and writes JSON, for which Java has no library of its own. Bytes are {"$bytes": HEX}. The input is our own. */
final class Json {
    private static final String BYTES_KEY = "$bytes";

    private final String text;
    private int position;

    private Json(String text) {
        this.text = text;
    }

    @SuppressWarnings("unchecked")
    static Map<String, Object> readObject(String text) {
        return (Map<String, Object>) new Json(text).value();
    }

    /** A map of alternating keys and values. */
    static Map<String, Object> object(Object... keysAndValues) {
        Map<String, Object> fields = new LinkedHashMap<>();
        for (int index = 0; index < keysAndValues.length; index += 2) {
            fields.put((String) keysAndValues[index], keysAndValues[index + 1]);
        }
        return fields;
    }

    /** The next character that starts or ends a value. */
    private char peek() {
        while (" \t\r\n,:".indexOf(text.charAt(position)) >= 0) {
            position++;
        }
        return text.charAt(position);
    }

    private Object value() {
        char first = peek();
        if (first == '"') {
            return string();
        }
        if (first == '[') {
            List<Object> items = new ArrayList<>();
            for (position++; peek() != ']'; ) {
                items.add(value());
            }
            position++;
            return items;
        }
        if (first == '{') {
            Map<String, Object> fields = new LinkedHashMap<>();
            for (position++; peek() != '}'; ) {
                fields.put(string(), value());
            }
            position++;
            return fields.containsKey(BYTES_KEY) ? bytesOf((String) fields.get(BYTES_KEY)) : fields;
        }
        int start = position;
        while (" \t\r\n,]}".indexOf(text.charAt(position)) < 0) {
            position++;
        }
        String word = text.substring(start, position);
        if (word.equals("null")) {
            return null;
        }
        if (word.equals("true") || word.equals("false")) {
            return Boolean.valueOf(word);
        }
        return word.matches("-?\\d{1,18}") ? (Object) Long.valueOf(word) : (Object) Double.valueOf(word);
    }

    private String string() {
        StringBuilder result = new StringBuilder();
        for (position++; text.charAt(position) != '"'; position++) {
            if (text.charAt(position) != '\\') {
                result.append(text.charAt(position));
            } else if (text.charAt(++position) == 'u') {
                result.append((char) Integer.parseInt(text.substring(position + 1, position + 5), 16));
                position += 4;
            } else {
                result.append("\"\\/\b\f\n\r\t".charAt("\"\\/bfnrt".indexOf(text.charAt(position))));
            }
        }
        position++;
        return result.toString();
    }

    private static byte[] bytesOf(String digits) {
        byte[] bytes = new byte[digits.length() / 2];
        for (int index = 0; index < bytes.length; index++) {
            bytes[index] = (byte) Integer.parseInt(digits.substring(2 * index, 2 * index + 2), 16);
        }
        return bytes;
    }

    /** Any other kind of value is written as its text. The result is ASCII. */
    static String write(Object value) {
        if (value == null || value instanceof Boolean || value instanceof Number) {
            return String.valueOf(value);
        }
        if (value instanceof byte[]) {
            StringBuilder digits = new StringBuilder();
            for (byte part : (byte[]) value) {
                digits.append(Character.forDigit(part >> 4 & 15, 16)).append(Character.forDigit(part & 15, 16));
            }
            return write(object(BYTES_KEY, digits));
        }
        if (value instanceof Map) {
            StringJoiner fields = new StringJoiner(",", "{", "}");
            ((Map<?, ?>) value).forEach((key, item) -> fields.add(quote(String.valueOf(key)) + ":" + write(item)));
            return fields.toString();
        }
        StringJoiner items = new StringJoiner(",", "[", "]");
        if (value instanceof Collection) {
            ((Collection<?>) value).forEach(item -> items.add(write(item)));
        } else if (value.getClass().isArray()) {
            for (int index = 0; index < Array.getLength(value); index++) {
                items.add(write(Array.get(value, index)));
            }
        } else {
            return quote(value.toString());
        }
        return items.toString();
    }

    private static String quote(String text) {
        StringBuilder result = new StringBuilder("\"");
        for (char letter : text.toCharArray()) {
            if (letter < ' ' || letter > '~' || letter == '"' || letter == '\\') {
                result.append("\\u").append(Integer.toHexString(0x10000 | letter), 1, 5);
            } else {
                result.append(letter);
            }
        }
        return result.append('"').toString();
    }
}
