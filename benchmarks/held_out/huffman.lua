-- Compresses text with a Huffman code, expands it again, and counts its words.
local size = 35

local syllables = {"ka", "lo", "mi", "ren", "tha", "os", "que", "vin", "e", "du", "sha", "ip"}

local function make_text(seed)
  local words = {}
  for i = 1, 600 do
    local word = ""
    repeat
      seed = seed * 48271 % 2147483647
      word = word .. syllables[seed % #syllables + 1]
    until seed % 5 < 3
    words[i] = i % 9 == 1 and word:gsub("^%l", string.upper) or word
  end
  return table.concat(words, " ")
end

local function build_tree(text)
  local counts, nodes = {}, {}
  for character in text:gmatch(".") do counts[character] = (counts[character] or 0) + 1 end
  for character, count in pairs(counts) do
    nodes[#nodes + 1] = {weight = count, label = character}
  end
  while #nodes > 1 do
    table.sort(nodes, function(a, b)
      return a.weight > b.weight or (a.weight == b.weight and a.label < b.label)
    end)
    local zero, one = table.remove(nodes), table.remove(nodes)
    table.insert(nodes, {zero, one, weight = zero.weight + one.weight, label = zero.label})
  end
  return nodes[1]
end

local function collect_codes(node, bits, length, codes)
  if #node == 0 then codes[node.label] = {bits = bits, length = length} end
  for i, child in ipairs(node) do collect_codes(child, bits << 1 | (i - 1), length + 1, codes) end
  return codes
end

local function compress(text, tree)
  local codes = collect_codes(tree, 0, 0, {})
  local output, buffer, filled = {string.pack("<I4", #text)}, 0, 0
  for i = 1, #text do
    local code = codes[text:sub(i, i)]
    buffer, filled = buffer << code.length | code.bits, filled + code.length
    while filled >= 8 do
      filled = filled - 8
      output[#output + 1] = string.char(buffer >> filled & 0xFF)
    end
  end
  output[#output + 1] = string.char(buffer << (8 - filled) & 0xFF)
  return table.concat(output)
end

local function expand(data, tree)
  local length, start = string.unpack("<I4", data)
  local output, node = {}, tree
  for i = start, #data do
    local byte = data:byte(i)
    for bit = 7, 0, -1 do
      node = node[(byte >> bit & 1) + 1]
      if not node[1] then
        output[#output + 1] = node.label
        node = tree
      end
    end
  end
  return table.concat(output, "", 1, length)
end

local total = 0
for round = 1, size do
  local text = make_text(round)
  local tree = build_tree(text)
  local data = compress(text, tree)
  local restored = expand(data, tree)
  assert(restored == text, "the text changed")
  local seen = {}
  for word in restored:lower():gmatch("%a+") do
    if not seen[word] then total = total + 1 end
    seen[word] = true
  end
  total = total + #data * 1000
end
return total
