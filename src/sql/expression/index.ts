// Parses, checks and prints Flink SQL's expressions. The trees are plain JSON (see tree.ts), and every error is a
// `SqlError`. Each `parse…` function takes a text, which it reads whole, or a `Cursor`, which it leaves at the first
// token that it does not use. Each `print…` function gives text that parses to the same tree, apart from positions.
export { FUNCTION_NAMES } from './catalogue.js';
export { Cursor } from './cursor.js';
export { parseDataType, printDataType } from './data-types.js';
export { parseColumnList, parseSelectList } from './lists.js';
export { parseExpression } from './parse.js';
export { printColumnList, printExpression, printName, printSelectList, printString } from './print.js';
export { typeOfExpression } from './scope.js';
export { tokenize } from './tokens.js';
export * from './tree.js';
