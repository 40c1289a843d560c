-- Promises, settled from a queue.
local queue = {}
local function promise()
  local waiting, settled, result = {}, false, nil
  local self = {}
  function self.resolve(value)
    settled, result = true, value
    for _, callback in ipairs(waiting) do queue[#queue + 1] = function() callback(value) end end
  end
  function self.after(f)
    local following = promise()
    local function callback(value) following.resolve(f(value)) end
    if settled then callback(result) else waiting[#waiting + 1] = callback end
    return following
  end
  return self
end
local request = promise()
local answer
request.after(function(n) return n * 2 end).after(function(n) answer = n end)
request.resolve(21)
while #queue > 0 do table.remove(queue, 1)() end
print(answer)
