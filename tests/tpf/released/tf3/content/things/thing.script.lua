-- Keyferry export of "cart" for "thing.mdl" (e96f9d00)
local stock = ug_require and ug_require "::/vehicle/train/shared/transformator_train.script.tl"

local function update(captured, state, out)
	-- This script replaces the stock one, which plays the doors, wheels and lights.
	stock.train.updateFn(captured, state, out)
	local now = state.currentInfo or { }
	if now.world then
		out:addAnimationState("wipers", -1, now.world.gameTime + state.entityId, true, false)
	end
end

function data()
return {
	keyferry = { updateFn = update, },
	-- For the next export; the game ignores these.
	drivers = {
		wipers = {
			by = "time",
		},
	},
	stock = "train",
}
end
