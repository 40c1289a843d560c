-- gsub takes a different route for plain text, an anchor, a template, a table and a function.
local subjects = {"", "a", "aaa", "a.b.a", "a{0}\\a", "a]b^", ("ab."):rep(40)}
local patterns = {
  "a", "aa", "%.", "]", "b^", "a$", "%{0}", "\\", "^a", "^(a)(.)", "^a*", "^()", "a*", "(a)()",
  "%f[a]a", "[a-b%-]", "[%]-^]", "%b{}", ")", "(", "%",
}
local replacements = {
  "", "a", "\\1", "{0}", "{%0}", "%%", "%1%1", "%2", "%", 1.5,
  {a = "A", b = false, [1] = "one"}, setmetatable({}, {__index = function(_, key) return key end}),
  function(first, second) return second or first == "a" and 7 end,
}
for _, subject in ipairs(subjects) do
  for _, pattern in ipairs(patterns) do
    for _, replacement in ipairs(replacements) do
      for _, limit in ipairs({-1, 0, 1, 100}) do
        print(pcall(string.gsub, subject, pattern, replacement, limit))
      end
    end
  end
end
