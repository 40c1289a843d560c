print("\65\x41\u{41}\z
       B", #"\u{20AC}", #"é", "a\
b", [[

first line break is dropped]], [==[]]]==])
print("a" < "B", "" < "a", "a\0b" < "a\0c", "\255" > "z", "a" .. "b" == "ab")
