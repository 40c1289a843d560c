-- The four ways out of a scope. The next local takes the same slot, and must not show through.
local get
do local v = "end of block"; get = function() return v end end
do local other = "overwritten"; print(get()) end

get = (function() local v = "return"; return function() return v end end)()
print(get())

while true do local v = "break"; get = function() return v end; break end
do local other = "overwritten"; print(get()) end

do local v = "goto"; get = function() return v end; goto out end
::out::
do local other = "overwritten"; print(get()) end

pcall(function() local v = "error"; get = function() return v end; error() end)
print(get())
