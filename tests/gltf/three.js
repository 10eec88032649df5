// Plays GLB files beside their source in three.js, and prints how far any vertex strays.
//
//     node three.js SCENARIOS SOURCE RESULT...
//
// SCENARIOS is JSON: by name, a list of the clips to play. Each has `clip`, its name, and may have
// `phase` (seconds into it), `stop` (when it ends) and `fade` (the seconds in which the next one
// takes over).
const fs = require("fs");
const path = require("path");

const STEPS = 150;
const STEP_SECONDS = 0.0137;

async function main([scenarios, ...files]) {
  const root = path.dirname(path.dirname(require.resolve("three/addons/loaders/GLTFLoader.js")));
  const THREE = await import(path.join(root, "../../build/three.module.js"));
  const { GLTFLoader } = await import(path.join(root, "loaders/GLTFLoader.js"));
  const { MeshoptDecoder } = await import(path.join(root, "libs/meshopt_decoder.module.js"));
  // There is no browser here to decode pictures.
  const noTextures = () => ({ name: "no textures", loadTexture: async () => null });
  const loader = new GLTFLoader().setMeshoptDecoder(MeshoptDecoder).register(noTextures);
  const load = (file) => loader.parseAsync(new Uint8Array(fs.readFileSync(file)).buffer, "");

  function* play({ scene, animations }, entries) {
    const mixer = new THREE.AnimationMixer(scene);
    const actions = entries.map(({ clip }) => mixer.clipAction(THREE.AnimationClip.findByName(animations, clip)));
    entries.forEach(({ phase = 0 }, index) => {
      actions[index].time = phase;
      if (!entries[index - 1]?.stop) actions[index].play();
    });
    for (let step = 0; step < STEPS; step++) {
      entries.forEach(({ stop, fade }, index) => {
        if (step !== Math.round(stop / STEP_SECONDS)) return;
        actions[index + 1].play();
        if (fade) actions[index].crossFadeTo(actions[index + 1], fade);
        else actions[index].stop();
      });
      mixer.update(STEP_SECONDS);
      yield vertices(scene);
    }
    mixer.stopAllAction();
  }

  function vertices(scene) {
    const points = [];
    scene.updateMatrixWorld(true);
    scene.traverse((mesh) => {
      for (let index = 0; mesh.isMesh && index < mesh.geometry.attributes.position.count; index++) {
        points.push(mesh.getVertexPosition(index, new THREE.Vector3()).applyMatrix4(mesh.matrixWorld));
      }
    });
    return points;
  }

  const [source, ...results] = await Promise.all(files.map(load));
  const found = {};
  for (const [name, entries] of Object.entries(JSON.parse(scenarios))) {
    const wanted = [...play(source, entries)];
    const farthest = (worst, points, step) =>
      points.reduce((worst, point, index) => Math.max(worst, point.distanceTo(wanted[step][index])), worst);
    found[name] = results.map((result) => [...play(result, entries)].reduce(farthest, 0));
  }
  console.log(JSON.stringify(found));
}

main(process.argv.slice(2));
