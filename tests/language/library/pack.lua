local function hex(s) return (s:gsub(".", function(c) return ("%02x"):format(c:byte()) end)) end
print(hex(string.pack("<i3>I2b", -2, 258, -1)), hex(string.pack(">s1zc3", "ab", "c", "d")))
print(hex(string.pack("<!4bi4Xi8f", 1, 2, 1e300)), string.packsize("!bXi16"), string.packsize("<!bd"))
print(string.unpack("<i16", string.pack("<i16", -5)))
print(string.unpack("z B", "skipname\0\7", 5))
print(pcall(string.pack, "b", 128))
print(pcall(string.unpack, "<i9", ("\1"):rep(9)))
print(pcall(string.unpack, "s1", "\5ab"))
print(pcall(string.pack, "i17"))
