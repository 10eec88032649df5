-- Keyferry export of "cart" for "thing.mdl" (98496fd6)
function data()
return {
	updateParticleSystemScript = {
		fileName = "::/vehicle/train/shared/transformator_train.script@train.updateParticleSystemFn",
		params = { },
	},
	updateScript = {
		fileName = "thing.script@keyferry.updateFn",
		params = { },
	},
}
end
