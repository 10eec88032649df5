-- Prepares the globals that a model sees, and returns the function that runs one.
-- Work done in C is invisible to the instruction count, so whatever can run long there is redone in Lua.

local host = ...
local ORIGIN = host.origin
local error, load, rawget, select, type, getmetatable = error, load, rawget, select, type, getmetatable
local c_next, c_pcall, c_setmetatable, c_tostring = next, pcall, setmetatable, tostring
local c_format, c_rep, c_sort, pack, unpack = string.format, string.rep, table.sort, table.pack, table.unpack
local floor = math.floor

-- What a model may not use. Using it, not naming it, stops the run.

local function forbidden(name)
	local function use(_, key) host.forbid(type(key) == "string" and #key < 40 and name .. "." .. key or name) end
	return c_setmetatable({}, { __index = use, __newindex = use, __call = function() use() end, __metatable = false })
end

local FORBIDDEN = { "os", "io", "debug", "package", "coroutine", "load", "loadstring", "loadfile", "dofile", "module" }
local loaded = { string = string, table = table, math = math, bit32 = bit32 }
for _, name in ipairs(FORBIDDEN) do
	_G[name] = forbidden(name)
	loaded[name] = _G[name]
end
string.dump = forbidden("string.dump")

-- A module finds the files beside it by its own path, and that is all it is told.
rawset(debug, "getinfo", function(level)
	local path = host.path_of(level)
	return path and { source = "@" .. path, short_src = path }
end)

function print() end
function collectgarbage() return 0 end

-- Errors can be caught, but not those that end the run.

local function unless_stopped(ok, ...)
	if not ok and (host.stopped() or ... == "not enough memory") then error(..., 0) end
	return ok, ...
end

local function try(f, ...) return unless_stopped(c_pcall(f, ...)) end
pcall = try

-- A real message handler would run inside the counting hook, where nothing is counted.
function xpcall(f, handler, ...)
	local results = pack(try(f, ...))
	if results[1] then return unpack(results, 1, results.n) end
	return false, (select(2, try(handler, results[2])))
end

-- Finalizers, too, run uncounted.
function setmetatable(t, metatable)
	if type(metatable) == "table" then
		if rawget(metatable, "__gc") ~= nil then host.forbid("a __gc finalizer") end
		host.metatables[metatable] = true
	end
	return c_setmetatable(t, metatable)
end

-- The same result on every run: no addresses, no hash order, no clock.

local function metamethod(value, name)
	local metatable = getmetatable(value)
	return type(metatable) == "table" and rawget(metatable, name) or nil
end

local addresses, address_count = {}, 0
local function show(value)
	local kind = type(value)
	if kind ~= "table" and kind ~= "function" or metamethod(value, "__tostring") then return c_tostring(value) end
	if not addresses[value] then
		address_count = address_count + 1
		addresses[value] = c_format("%s: 0x%08x", kind, address_count)
	end
	return addresses[value]
end
tostring = show

function string.format(format, ...)
	local values = pack(...)
	for i = 1, values.n do
		local kind = type(values[i])
		if kind == "table" or kind == "function" then values[i] = show(values[i]) end
	end
	return c_format(format, unpack(values, 1, values.n))
end

local RANK = { number = 1, string = 2, boolean = 3 }
local function key_before(a, b)
	local rank_a, rank_b = RANK[type(a)] or 4, RANK[type(b)] or 4
	if rank_a ~= rank_b then return rank_a < rank_b end
	if rank_a == 3 then return b and not a end
	if rank_a == 4 and a ~= b then host.forbid("the order of keys that are tables or functions") end
	return rank_a < 3 and a < b
end

local function sorted_keys(t)
	if type(t) ~= "table" then error("bad argument #1 to 'pairs' (table expected, got " .. type(t) .. ")", 3) end
	local keys, count, sorted = {}, 0, true
	for key in c_next, t do
		if key ~= ORIGIN then
			count = count + 1
			keys[count], sorted = key, sorted and key == count
		end
	end
	if not sorted then c_sort(keys, key_before) end
	return keys
end

local function value_from(t, keys, first)
	for i = first, #keys do
		local value = rawget(t, keys[i])
		if value ~= nil then return i, keys[i], value end
	end
end

function pairs(t)
	local own = metamethod(t, "__pairs")
	if own then return own(t) end
	local keys, position = sorted_keys(t), 0
	return function()
		local found, key, value = value_from(t, keys, position + 1)
		position = found or #keys
		return key, value
	end, t, nil
end

local walks = {}
function next(t, key)
	local walk = walks[t]
	if key == nil or not walk or not walk.position[key] then
		walk = { keys = sorted_keys(t), position = {} }
		for i = 1, #walk.keys do walk.position[walk.keys[i]] = i end
		walks[t] = walk
	end
	local after = key == nil and 0 or walk.position[key] or error("invalid key to 'next'", 2)
	local _, following, value = value_from(t, walk.keys, after + 1)
	return following, value
end

local seed = 1
function math.randomseed(number) seed = floor(number) % 2147483646 + 1 end
function math.random(low, high)
	seed = seed * 48271 % 2147483647
	local share = seed / 2147483647
	if not low then return share end
	if not high then low, high = 1, low end
	return low + floor(share * (high - low + 1))
end

-- Library functions whose loops must be counted.

local function ascending(a, b) return a < b end
function table.sort(list, before)
	c_sort(list, before and function(a, b) return before(a, b) end or ascending)
end

function table.insert(list, ...)
	local last, position, value = #list, ...
	if select("#", ...) == 1 then position, value = last + 1, position end
	if position < 1 or position > last + 1 then error("bad argument #2 to 'insert' (position out of bounds)", 2) end
	for i = last, position, -1 do list[i + 1] = list[i] end
	list[position] = value
end

function table.remove(list, position)
	local last = #list
	position = position or last
	local removed = list[position]
	for i = position, last - 1 do list[i] = list[i + 1] end
	if position <= last then list[last] = nil end
	return removed
end

function string.rep(text, count, separator)
	return text == "" and (separator or "") == "" and "" or c_rep(text, count, separator)
end

load(host.patterns, "=patterns", "t")()

-- What the game offers.

_G.unpack, math.log10 = unpack, function(x) return math.log(x, 10) end

function _(text)
	host.translates()
	return text
end

-- Stands in for a module that is not here: whatever is done with it gives itself.
local function stand_in(name)
	local self, metatable = { [ORIGIN] = name }, { __metatable = false, __newindex = function() end }
	for _, event in ipairs { "index", "call", "add", "sub", "mul", "div", "mod", "pow", "unm", "concat" } do
		metatable["__" .. event] = function() return self end
	end
	return c_setmetatable(self, metatable)
end

local built_in
function require(name)
	if type(name) ~= "string" then error("bad argument #1 to 'require' (string expected)", 2) end
	if loaded[name] ~= nil then return loaded[name] end
	local source, path = host.script(name)
	if source then
		local chunk, fault = load(source, "=" .. path, "t")
		if not chunk then error(fault, 0) end
		local module = chunk(name)
		loaded[name] = module == nil or module
	else
		built_in = built_in or load(host.modules, "=built-in modules", "t")()
		loaded[name] = built_in[name:match("^::/scripts/(%w+)%.lua$") or name:match("^/scripts/(%w+)%.lua$") or name]
	end
	if loaded[name] == nil then
		host.unknown(name)
		loaded[name] = stand_in(name)
	end
	return loaded[name]
end
ug_require = require

local function run(chunk)
	chunk()
	if type(data) ~= "function" then error("it defines no function data()", 0) end
	local result = data()
	if type(result) ~= "table" then error("its data() returns no table", 0) end
	return result
end

return run
