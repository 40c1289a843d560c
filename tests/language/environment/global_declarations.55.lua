local function try(source)
  local chunk, problem = load(source, "=chunk")
  print(problem or select(2, pcall(chunk)))
end
try "global x; x = 1; return x"
try "global x; y = 1"
try "global<const> *; return type(print)"
try "global<const> *; print = nil"
try "do global z end; free = 2; return free"
try "global a, b = 1, 2; return a + b"
try "global a = 3"
try "global function f() return 'declared' end; return f()"
try "local x = 'local'; do global x; return x end"
try "global = 'still a name'; return global"
