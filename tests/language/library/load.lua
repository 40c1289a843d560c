local pieces = {"return ", 4, "2", "", "never read"}
print(load(function() return table.remove(pieces, 1) end)())
print(load(function() error("in reader", 0) end))
print(load(function() return {} end))
print(load("return +"))
print(load("x = ", "@file.lua"))
print(load("return 1", "name", "b"))
local up = 1
local dumped = string.dump(function(a) return a, up end)
print(load(dumped, "name", "t"))
print(load(dumped, "name", "b", "first upvalue")(7))
print(load(dumped:sub(1, 20), "=cut"))
print(pcall(string.dump, type))

local function write(name, text) local file <close> = io.open(name, "wb"); file:write(text) end
write("script.lua", "\xef\xbb\xbf#!/usr/bin/env lua\r\nreturn debug.getinfo(1).currentline, x")
print(dofile("script.lua"))
print(loadfile("script.lua", "t", {debug = debug, x = "given"})())
write("binary.lua", "#!shebang\n" .. string.dump(load("return coroutine.yield(1)")))
local resume = coroutine.wrap(dofile)
print(resume("binary.lua"), resume(2))
print(loadfile("missing.lua"))
print(pcall(dofile, "missing.lua"))
