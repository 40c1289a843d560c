print(("%5d|%-5d|%05d|%+d|% d|%.3d|%i"):format(42, 42, -42, 42, 42, 7, 3.0))
print(("%x|%X|%#x|%#o|%u|%#x|%.0d"):format(-1, 255, 255, 8, -1, 0, 0))
print(("%5.2f|%e|%g|%g|%#g|%G"):format(math.pi, 1e10, 1e20, 100, 1, 1e-10))
print(("%05f|%+f|%E|%a|%.1a|%.0a|%A"):format(1 / 0, 1 / 0, -1 / 0, 0.1, 1.96875, 1.5, 5e-324))
print(("%s|%5s|%-5s|%.2s|%c|%%"):format(1.5, nil, true, "abc", 65))
print(("%q %q %q %q %q"):format("a\n\"\0001\r", 0.5, math.mininteger, 1 / 0, 0 / 0))
print(("%p %p"):format(1, nil), ("%p"):format("a") == ("%p"):format("a"))
for _, format in ipairs{"%d", "%y", "%", "%100d", "%#d", "%5q", "%s%s", "%.0s"} do
  print(pcall(string.format, format, "a\0b"))
end
getmetatable("").__tostring = function() return 0 end
print(("%s"):format("x") == "0")
