-- A least-recently-used cache on a doubly linked list.
local function new_cache(capacity)
  local nodes, size = {}, 0
  local head = {}
  head.next, head.prev = head, head
  local function unlink(node) node.prev.next, node.next.prev = node.next, node.prev end
  local function to_front(node)
    node.next, node.prev = head.next, head
    head.next.prev = node
    head.next = node
  end
  local cache = {}
  function cache.get(key)
    local node = nodes[key]
    if not node then return nil end
    unlink(node)
    to_front(node)
    return node.value
  end
  function cache.put(key, value)
    if size == capacity then
      local oldest = head.prev
      unlink(oldest)
      nodes[oldest.key], size = nil, size - 1
    end
    nodes[key], size = {key = key, value = value}, size + 1
    to_front(nodes[key])
  end
  return cache
end
local cache = new_cache(3)
for i, word in ipairs {"one", "two", "three", "four"} do cache.put(word, i) end
print(cache.get("one"), cache.get("three"))
