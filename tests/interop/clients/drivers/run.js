// node run.js DRIVER FUNCTION < arguments.json: prints what the function returns, as JSON.
import { json } from "node:stream/consumers";

// urql hangs up after the last part of an answer, which in Node sometimes rejects a stray promise.
process.on("unhandledRejection", (error) => {
  if (error?.name !== "AbortError") throw error;
});

const [driver, name] = process.argv.slice(2);
const functions = await import(`./${driver}.js`);
const result = await functions[name](await json(process.stdin));
process.stdout.write(`\n${JSON.stringify(result)}\n`, () => process.exit());
