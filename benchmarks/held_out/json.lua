-- Encodes orders as JSON, decodes them again, and totals them.
local size = 60

local escapes = {['"'] = '\\"', ["\\"] = "\\\\", ["\n"] = "\\n", ["\t"] = "\\t"}
local unescapes = {['"'] = '"', ["\\"] = "\\", n = "\n", t = "\t"}
local literals = {["true"] = true, ["false"] = false}

local function encode(value)
  local kind = type(value)
  if kind == "string" then return '"' .. value:gsub('[%c"\\]', escapes) .. '"' end
  if kind ~= "table" then return tostring(value) end
  local parts = {}
  if #value > 0 then
    for i, item in ipairs(value) do parts[i] = encode(item) end
    return "[" .. table.concat(parts, ", ") .. "]"
  end
  for key in pairs(value) do table.insert(parts, key) end
  table.sort(parts)
  for i, key in ipairs(parts) do parts[i] = ("%s: %s"):format(encode(key), encode(value[key])) end
  return "{" .. table.concat(parts, ", ") .. "}"
end

local function decode(text)
  local position = 1
  local read_value

  local function peek()
    position = text:find("%S", position) or error("unexpected end")
    return text:sub(position, position)
  end

  local function accept(character)
    if peek() ~= character then return false end
    position = position + 1
    return true
  end

  local function read_string()
    local pieces = {}
    while true do
      local piece, stop, after = text:match('^([^"\\]*)(.)()', position)
      pieces[#pieces + 1], position = piece, after
      if stop == '"' then return table.concat(pieces) end
      pieces[#pieces + 1] = unescapes[text:sub(position, position)]
      position = position + 1
    end
  end

  function read_value()
    if accept('"') then
      return read_string()
    elseif accept("[") then
      local list = {}
      repeat list[#list + 1] = read_value() until not accept(",")
      assert(accept("]"), "']' expected")
      return list
    elseif accept("{") then
      local object = {}
      repeat
        local key = read_value()
        assert(accept(":"), "':' expected")
        object[key] = read_value()
      until not accept(",")
      assert(accept("}"), "'}' expected")
      return object
    end
    local word = text:match("^[%w.+-]+", position)
    position = position + #word
    return tonumber(word) or literals[word]
  end

  return read_value()
end

local total = 0
for round = 1, size do
  local orders = {}
  for i = 1, 12 do
    local lines = {}
    for j = 1, i % 4 + 1 do lines[j] = {sku = "A-" .. i * j, count = j, price = round + j / 4} end
    orders[i] = {id = i, paid = i % 3 > 0, note = 'ring "twice"\nthen wait', lines = lines}
  end
  local text = encode(orders)
  for _, order in ipairs(decode(text)) do
    for _, line in ipairs(order.lines) do
      if order.paid then total = total + math.floor(line.count * line.price) + #order.note end
    end
  end
  total = total + #text
end
return total
