local text = "aé€😀"
print(utf8.len(text), utf8.codepoint(text, 1, -1))
for at, code in utf8.codes(text) do print(at, code, utf8.char(code)) end
print(utf8.offset(text, 3))
print(utf8.offset(text, -1))
print(utf8.offset(text, 0, 5))
print(utf8.len("ab\xffc"))
print(utf8.len("\u{D800}"), utf8.len("\u{7FFFFFFF}", 1, -1, true), text:gsub(utf8.charpattern, "."))
print(pcall(utf8.codepoint, "\xc0\x80"))
print(pcall(utf8.offset, text, 1, 3))
