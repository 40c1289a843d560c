-- A flaw is an error only for a match that reaches it.
for _, pattern in ipairs{"y[", "x[", "x%", "(x", "x)", "x%1", "x%b(", "x%fy", ("()"):rep(33)} do
  print(pcall(string.match, "x", pattern))
end
print(pcall(string.gsub, "x", "(x", "no capture is asked for"))
print(pcall(string.gsub, "x", "x", "%2"))
print(pcall(string.gsub, "x", "y", "%"))
print(pcall(string.gsub, "x", "x", "%"))
print(pcall(string.gsub, "x", "x", {x = {}}))
for count = 198, 201 do
  print(pcall(string.find, ("a"):rep(count), ("a?"):rep(count)))
end
print(pcall(string.find, "b", ("a?"):rep(300)))
