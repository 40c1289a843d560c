-- Completing words from a prefix tree.
local root = {children = {}}
local function add(word)
  local node = root
  for letter in word:gmatch(".") do
    node.children[letter] = node.children[letter] or {children = {}}
    node = node.children[letter]
  end
  node.word = word
end
local function gather(node, found)
  found[#found + 1] = node.word
  for _, child in pairs(node.children) do gather(child, found) end
  return found
end
local function complete(prefix)
  local node = root
  for letter in prefix:gmatch(".") do node = node and node.children[letter] end
  local found = node and gather(node, {}) or {}
  table.sort(found)
  return found
end
for word in ("car card care cat do dog dot tea ten"):gmatch("%a+") do add(word) end
print(table.concat(complete("car"), " "))
