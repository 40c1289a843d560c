-- Cooperative tasks that sleep on a pretend clock.
local now, sleeping = 0, {}
local function spawn(name, body)
  sleeping[#sleeping + 1] = {name = name, wake = now, thread = coroutine.create(body)}
end
local function sleep(ticks) coroutine.yield(ticks) end
local function run(limit)
  while now < limit do
    for _, task in ipairs(sleeping) do
      if task.wake <= now and coroutine.status(task.thread) == "suspended" then
        local _, ticks = coroutine.resume(task.thread)
        task.wake = now + (ticks or 0)
      end
    end
    now = now + 1
  end
end
local probes = {}
for _, period in ipairs {2, 3, 5} do
  spawn("every " .. period, function()
    local beats = 0
    probes[period] = function() return beats end
    while true do
      beats = beats + 1
      sleep(period)
    end
  end)
end
run(10)
print(probes[2](), probes[3](), probes[5]())
