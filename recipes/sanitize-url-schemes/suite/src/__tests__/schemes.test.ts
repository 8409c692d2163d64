import { sanitizeUrl } from "..";

// What a browser makes of a URL in an HTML attribute.
function asAttribute(text: string): string {
  return text
    .replace(/&#(?:x([0-9a-f]+)|([0-9]+));?/gi, (_, hex, decimal) => {
      const code = hex ? parseInt(hex, 16) : parseInt(decimal, 10);
      return code > 0 && code < 128 ? String.fromCharCode(code) : "\ufffd";
    })
    .replace(/^[\x00-\x20]+|[\t\n\r]/g, "");
}

function runsNoScript(...urls: string[]): void {
  urls.forEach((url) => {
    let result = "";
    try {
      result = sanitizeUrl(url);
    } catch (refusal) {
      // Refusing is fine.
    }
    expect(asAttribute(result)).not.toMatch(/^(javascript|data|vbscript):/i);
  });
}

function keeps(...urls: string[]): void {
  urls.forEach((url) => expect(asAttribute(sanitizeUrl(url))).toBe(url));
}

describe("schemes", () => {
  it("reads decimal references", () => {
    runsNoScript("&#106;avascript:mark()", "d&#97;t&#97;:text/html,mark", "&#86;BScript:mark");
  });

  it("keeps a query and a fragment", () => {
    keeps("https://example.com/?a=106&b=97#115");
  });

  it("reads hexadecimal references", () => {
    runsNoScript("&#x6A;avascript:mark()", "java&#X73;cript:mark()", "&#x64;ata:text/html,mark");
  });

  it("keeps percent escapes", () => {
    keeps("https://example.com/%6A%20b#x6A");
  });

  it("reads padded and unfinished references", () => {
    runsNoScript("&#0000106avascript:mark()", "&#x0006a;avascript:mark()", "ja&#118ascript:mark()");
  });

  it("keeps relative links", () => {
    keeps("/docs/javascript;v=0000106", "./data/file.txt");
  });

  it("reads a colon as a reference", () => {
    runsNoScript("javascript&#58;mark()", "javascript&#x3a;mark()", "data&#58text/html,mark");
  });

  it("keeps other schemes", () => {
    keeps("mailto:someone@example.com", "myapp://open/data:1");
  });

  it("reads control characters in a scheme", () => {
    runsNoScript("java&#9;script:mark()", "java&#x0A;script:mark()", "&#1;javascript:mark()", "java\tscript:mark()");
  });

  it("trims a link", () => {
    expect(sanitizeUrl("  https://example.com/a\n")).toBe("https://example.com/a");
  });
});
