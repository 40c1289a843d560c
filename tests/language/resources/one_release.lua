-- One idempotent release serves both metamethods, as it does for files.
local function release(self)
  if self.open then self.open = false; print("released", self.name) end
end
local Resource = {__gc = release, __close = release}
do local r <close> = setmetatable({name = "by scope", open = true}, Resource) end
setmetatable({name = "by collector", open = true}, Resource)
collectgarbage()

local kept
do local file <close> = assert(io.open("scoped.txt", "w")); kept = file end
print(io.type(kept), getmetatable(kept).__gc == getmetatable(kept).__close)
assert(io.open("forgotten.txt", "w")):write("flushed by __gc")
collectgarbage()
for line in io.lines("forgotten.txt") do print(line) end
