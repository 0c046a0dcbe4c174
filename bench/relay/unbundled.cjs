// The handler from the compiled modules, for what the minified bundle hides: the names in a profile, and how many
// records are decoded. Its configuration's path is the process's second argument.
let loading;
let decodes = 0;

async function load() {
  const { loadPlan } = await import('../../dist/src/config/load.js');
  const { createLambdaHandler } = await import('../../dist/src/handlers/lambda.js');
  const plan = await loadPlan(process.argv[3]);
  const { format } = await import(`../../dist/src/sources/${plan.source.format}/format.js`);
  const { createDecoder } = format;
  format.createDecoder = (...settings) => {
    const decoder = createDecoder(...settings);
    const append = decoder.append.bind(decoder);
    decoder.append = (...input) => {
      decodes++;
      return append(...input);
    };
    return decoder;
  };
  return createLambdaHandler(plan);
}

exports.handler = async (event, context) => {
  loading ??= load();
  decodes = 0;
  const report = await (await loading)(event, context);
  return { ...report, decodes };
};
