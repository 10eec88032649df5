-- Lua's pattern functions, written in Lua so that backtracking counts as instructions.

local byte, char, sub, c_find = string.byte, string.char, string.sub, string.find
local concat, unpack, error, type = table.concat, table.unpack, error, type

-- The end of the single-character class that starts at `at`.
local function class_end(pattern, at)
	local first = sub(pattern, at, at)
	if first == "%" then return at < #pattern and at + 1 or error("malformed pattern (ends with '%')", 0) end
	if first ~= "[" then return at end
	at = at + (sub(pattern, at + 1, at + 1) == "^" and 2 or 1)
	repeat
		if at > #pattern then error("malformed pattern (missing ']')", 0) end
		at = at + (sub(pattern, at, at) == "%" and 2 or 1)
	until sub(pattern, at, at) == "]"
	return at
end

-- Whether a byte is in a class. Lua's own matcher decides, one character at a time.
local classes = {}
local function in_class(class, code)
	if not code then return false end
	if #class == 1 then return class == "." or byte(class) == code end
	local known = classes[class] or {}
	classes[class] = known
	if known[code] == nil then known[code] = c_find(char(code), "^" .. class) ~= nil end
	return known[code]
end

-- Matches the pattern from `p` on against the text from `at` on, and returns the position after the match.
-- `m` holds the text, the pattern, and the start and stop of each capture.
local function match(m, at, p)
	local text, pattern = m.text, m.pattern
	if p > #pattern then return at end
	local first, second = sub(pattern, p, p), sub(pattern, p + 1, p + 1)
	if first == "(" then
		local n = m.count + 1
		m.count, m.starts[n], m.stops[n] = n, at, second == ")" and "position" or "open"
		local after = match(m, at, p + (second == ")" and 2 or 1))
		if not after then m.count = n - 1 end
		return after
	elseif first == ")" then
		local n = m.count
		while m.stops[n] ~= "open" do n = n > 0 and n - 1 or error("invalid pattern capture", 0) end
		m.stops[n] = at - 1
		local after = match(m, at, p + 1)
		if not after then m.stops[n] = "open" end
		return after
	elseif first == "$" and p == #pattern then
		return at > #text and at or nil
	elseif first == "%" and second == "b" then
		local open, close = byte(pattern, p + 2, p + 3)
		if not close then error("malformed pattern (missing arguments to '%b')", 0) end
		if byte(text, at) ~= open then return nil end
		local depth = 1
		for i = at + 1, #text do
			local code = byte(text, i)
			depth = depth + (code == close and -1 or code == open and 1 or 0)
			if depth == 0 then return match(m, i + 1, p + 4) end
		end
		return nil
	elseif first == "%" and second == "f" then
		local last = class_end(pattern, p + 2)
		local class = sub(pattern, p + 2, last)
		if in_class(class, at > 1 and byte(text, at - 1) or 0) or not in_class(class, byte(text, at) or 0) then return nil end
		return match(m, at, last + 1)
	elseif first == "%" and second >= "0" and second <= "9" then
		local n = byte(second) - 48
		if n > m.count or type(m.stops[n]) ~= "number" then error("invalid capture index", 0) end
		local length = m.stops[n] - m.starts[n] + 1
		for i = 0, length - 1 do
			if byte(text, at + i) ~= byte(text, m.starts[n] + i) then return nil end
		end
		return match(m, at + length, p + 2)
	end

	local last = class_end(pattern, p)
	local class, repeats = sub(pattern, p, last), sub(pattern, last + 1, last + 1)
	if repeats == "-" then
		for i = at, #text + 1 do
			local after = match(m, i, last + 2)
			if after or not in_class(class, byte(text, i)) then return after end
		end
	elseif repeats == "*" or repeats == "+" or repeats == "?" then
		local stop = at
		while in_class(class, byte(text, stop)) and (repeats ~= "?" or stop == at) do stop = stop + 1 end
		for i = stop, repeats == "+" and at + 1 or at, -1 do
			local after = match(m, i, last + 2)
			if after then return after end
		end
	elseif in_class(class, byte(text, at)) then
		return match(m, at + 1, last + 1)
	end
	return nil
end

local function matcher(text, pattern)
	return { text = sub(text, 1), pattern = sub(pattern, 1), count = 0, starts = {}, stops = {} }
end

-- The first match from `from` on: where it starts, and the position after it.
local function search(m, from, caret_anchors)
	local anchored = caret_anchors and sub(m.pattern, 1, 1) == "^"
	for at = from, #m.text + 1 do
		m.count = 0
		local after = match(m, at, anchored and 2 or 1)
		if after or anchored then return after and at, after end
	end
end

-- The captures; without any, the whole match if `start` is given.
local function captures(m, start, after)
	local found = { start and sub(m.text, start, after - 1) }
	for n = 1, m.count do
		if m.stops[n] == "open" then error("unfinished capture", 0) end
		found[n] = m.stops[n] == "position" and m.starts[n] or sub(m.text, m.starts[n], m.stops[n])
	end
	return found
end

local function position(m, init)
	init = init or 1
	if init < 0 then init = #m.text + init + 1 end
	return init < 1 and 1 or init
end

local function gsub(text, pattern, replacement, most)
	local m, pieces, at, count = matcher(text, pattern), {}, 1, 0
	while count < (most or count + 1) do
		local start, after = search(m, at, true)
		if not start then break end
		local whole, found = sub(m.text, start, after - 1), captures(m, start, after)
		local new
		if type(replacement) == "table" then
			new = replacement[found[1]]
		elseif type(replacement) == "function" then
			new = replacement(unpack(found))
		else
			found[0] = whole
			new = gsub(replacement, "%%(.)", function(sign)
				return sign == "%" and sign or found[byte(sign) - 48] or error("invalid use of '%' in replacement string", 0)
			end)
		end
		-- After an empty match, one character is passed over.
		local resume = after > start and after or after + 1
		pieces[count + 1] = sub(m.text, at, start - 1) .. (new or whole) .. sub(m.text, after, resume - 1)
		at, count = resume, count + 1
		if sub(m.pattern, 1, 1) == "^" then break end
	end
	return concat(pieces) .. sub(m.text, at), count
end
string.gsub = gsub

function string.find(text, pattern, init, plain)
	local literal = plain or not c_find(pattern, "[%^$*+?.([%%-]")
	local m = matcher(text, literal and gsub(pattern, "%p", "%%%0") or pattern)
	local start, after = search(m, position(m, init), true)
	if not start then return nil end
	return start, after - 1, unpack(captures(m))
end

function string.match(text, pattern, init)
	local m = matcher(text, pattern)
	local start, after = search(m, position(m, init), true)
	if not start then return nil end
	return unpack(captures(m, start, after))
end

function string.gmatch(text, pattern)
	local m, at = matcher(text, pattern), 1
	return function()
		local start, after = search(m, at, false)
		if not start then return nil end
		at = after > start and after or after + 1
		return unpack(captures(m, start, after))
	end
end
