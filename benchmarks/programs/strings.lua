-- String building: concatenation, format, table.concat, and work on single characters.
local size = 100

local function caesar(text, shift)
  local letters = {}
  for i = 1, #text do
    local byte = text:byte(i)
    if byte >= 97 and byte <= 122 then byte = (byte - 97 + shift) % 26 + 97 end
    letters[i] = string.char(byte)
  end
  return table.concat(letters)
end

local function without_spaces(text)
  local result = ""
  for i = 1, #text do
    local character = text:sub(i, i)
    if character ~= " " then result = result .. character end
  end
  return result
end

local total = 0
for round = 1, size do
  local lines = {}
  for i = 1, 40 do
    local name = "item " .. i .. " of order " .. round
    local line = string.format("%-24s %5d %8.2f", name, i * round, i * 1.25)
    lines[#lines + 1] = without_spaces(line):upper() .. ("."):rep(i % 5) .. tostring(i)
    lines[#lines + 1] = caesar(name, round):reverse()
  end
  local report = table.concat(lines, "\n")
  total = total + #report + report:byte(-3)
end
return total
