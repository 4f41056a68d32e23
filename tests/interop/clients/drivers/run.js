// node run.js DRIVER FUNCTION < arguments.json: prints what the function returns, as JSON.
import { json } from "node:stream/consumers";

const [driver, name] = process.argv.slice(2);
const functions = await import(`./${driver}.js`);
const result = await functions[name](await json(process.stdin));
process.stdout.write(`\n${JSON.stringify(result)}\n`, () => process.exit());
