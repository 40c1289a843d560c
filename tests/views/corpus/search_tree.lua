-- A binary search tree.
local function insert(node, key)
  if not node then return {key = key} end
  if key < node.key then
    node.left = insert(node.left, key)
  elseif key > node.key then
    node.right = insert(node.right, key)
  end
  return node
end
local function height(node)
  return node and 1 + math.max(height(node.left), height(node.right)) or 0
end
local function walk(node, visit)
  if not node then return end
  walk(node.left, visit)
  visit(node.key)
  walk(node.right, visit)
end
local root
for _, key in ipairs {50, 30, 70, 20, 40, 60, 80, 35, 45, 65} do root = insert(root, key) end
local keys = {}
walk(root, function(key) keys[#keys + 1] = key end)
print(height(root), table.concat(keys, " "))
