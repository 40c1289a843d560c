-- A parser built on patterns: markdown.lua turns 900 lines into HTML.
-- module: markdown (apt install lua-markdown)

-- It was written for Lua 5.1.
unpack = table.unpack
function setfenv(_, environment)
  debug.upvaluejoin(debug.getinfo(2, "f").func, 1, function() return environment end, 1)
end
require("markdown")

local section = [[
Chapter @
---------

Some *light* and **heavy** words, `code <@>`, a [link](page@.html "Page @")
and a [reference][r@], with an & and an escaped \* star.

* first item
* second item, with _stress_
    1. nested @
    2. and more

> A quotation
> of two lines.

    local x = @ < 2

[r@]: notes@.html

]]
local sections = {}
for i = 1, 50 do
  sections[i] = section:gsub("@", i)
end
return markdown(table.concat(sections))
