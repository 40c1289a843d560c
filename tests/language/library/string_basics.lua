local s = "hello"
print(s:sub(2, -2), s:sub(-3), s:sub(0), s:sub(4, 2), s:sub(-99, 99), s:sub(6), s:sub(1, -6))
print(s:byte(-1), s:byte(9), s:byte(0), s:byte(1, -1))
print(string.char(), string.char(104, "105", 33.0), pcall(string.char, 256))
print(("\xe9\xdf\xb5\xff a"):upper():byte(1, -1))
print(("\xc9 A"):lower():byte(1, -1))
print(s:rep(2, ", "), s:rep(0), s:rep(-1, "x"), (""):rep(3, "-"), s:reverse(), string.len(12.5))
print(pcall(string.rep, "ab", math.maxinteger))
