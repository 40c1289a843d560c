-- Patterns: match, gmatch, gsub and find over the lines of a log.
local size = 5000

local levels = {"INFO", "WARN", "ERROR"}
local pages = {"/index.html", "/shop/cart", "/search", "/img/logo.png"}

local function trim(text) return text:match("^%s*(.-)%s*$") end

local total = 0
for i = 1, size do
  local line = "  2024-03-" .. (10 + i % 19) .. " [" .. levels[i % 3 + 1] .. "] GET "
    .. pages[i % 4 + 1] .. "?user=u" .. i .. "&lang=en&q=two%20words (took (about) 12 ms)  "
  line = trim(line)
  local year, month, day, level = line:match("^(%d+)-(%d+)-(%d+) %[(%u+)%]")
  total = total + tonumber(year) + tonumber(month) + tonumber(day) + #level

  local query = {}
  for key, value in line:gmatch("(%w+)=([^&%s]+)") do
    query[key] = value:gsub("%%(%x%x)", function(hex) return string.char(tonumber(hex, 16)) end)
  end
  local greeting = ("$user asked for $q in $lang"):gsub("%$(%w+)", query)
  local masked, digits = line:gsub("%d", "#")
  total = total + #greeting + digits + #masked:match("%b()")
  if line:find(".png", 1, true) or line:find("/s%a+/") then total = total + 1 end
end
return total
