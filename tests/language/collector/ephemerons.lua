-- A value keeps nothing alive, not even its own key, until the key is reached some other way.
local cache = setmetatable({}, {__mode = "k"})
local function size() local n = 0; for _ in pairs(cache) do n = n + 1 end; return n end
local head = {}
do
  local key = head
  for _ = 1, 5 do local following = {}; cache[key] = following; key = following end
  local lonely = {}
  cache[lonely] = {lonely}
end
collectgarbage()
print(size())
head = nil
collectgarbage()
print(size())
