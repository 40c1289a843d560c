for _, source in ipairs{
  "goto nowhere", "do ::inner:: end goto inner", "goto skip; local x; ::skip:: print(x)",
  "do goto skip; local x; ::skip:: end", "::twice:: ::twice::", "break",
  "::outer:: local function f() goto outer end", "repeat goto skip; local x; ::skip:: until x",
} do
  print(select(2, load(source, "=goto")) or "compiles")
end
for i = 1, 3 do
  for j = 1, 3 do
    if i * j == 4 then goto found end
    print(i, j)
  end
end
::found::
