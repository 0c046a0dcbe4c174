// Imports a bundle and calls it once, as Lambda would. It also says what V8 made of the code cache: node call.cjs BUNDLE
const { pathToFileURL } = require('node:url');
const vm = require('node:vm');

const scripts = [];
vm.Script = class extends vm.Script {
  constructor(...settings) {
    super(...settings);
    scripts.push(this);
  }
};

async function call() {
  const { handler } = await import(pathToFileURL(process.argv[2]));
  const deadline = Date.now() + 240_000;
  const { problems } = await handler({}, { getRemainingTimeInMillis: () => deadline - Date.now() });
  const node = `${process.version} ${process.arch}`;
  const usesCache = scripts[0].cachedDataRejected === false;
  console.log(JSON.stringify({ node, problems, usesCache, hasLoadedMore: scripts.length > 1 }));
}

call();
