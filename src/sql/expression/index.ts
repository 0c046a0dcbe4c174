// Flink SQL's expressions, as text and as plain-JSON trees (tree.ts). Every fault is a `SqlError`, which has `reason`,
// `line` and `column`.
//
// - `new Cursor(text)` walks the tokens: `next`, `peek`, `take`, `is`, `accept`, `expect`, `name`, `string`, `list`,
//   `error`, `expected`.
// - `parseExpression`, `parseSelectList`, `parseDataType` and `parseColumnList` take a text, all of which they read, or
//   a cursor, which they leave at the first token that is not theirs. Neither list has brackets around it.
// - `printExpression`, `printSelectList`, `printDataType` and `printColumnList` give text that parses to the same tree,
//   but for its positions.
// - `substituteColumns` inlines a view or drops qualifiers; `columnsOf` lists the references; `outputName` names an
//   item of a select list.
// - `typeOfExpression(expression, columns)` checks an expression against a column list and gives its type.
//   route.ts does the same for all the keys of a sink.
export { FUNCTION_NAMES } from './catalogue.js';
export { Cursor } from './cursor.js';
export { parseDataType, printDataType } from './data-types.js';
export { parseColumnList, parseSelectList } from './lists.js';
export { parseExpression } from './parse.js';
export { printColumnList, printExpression, printName, printSelectList, printString } from './print.js';
export { typeOfExpression } from './scope.js';
export { tokenize } from './tokens.js';
export * from './tree.js';
