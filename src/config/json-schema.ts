import * as z from 'zod';
import { loadSchema } from './schema.js';

type JsonSchema = Record<string, unknown>;

/** Builds the schema for editors. They read `5` as a number and `true` as a boolean, while we read scalars as text. */
export async function jsonSchema(): Promise<JsonSchema> {
  const { properties } = describe(await loadSchema(() => true));
  return {
    $schema: 'http://json-schema.org/draft-07/schema#',
    title: 'relay.yaml',
    type: 'object',
    properties: { ...(properties as object), job: { type: 'string' } },
    additionalProperties: false,
    oneOf: [{ required: ['name', 'source', 'sinks'] }, { required: ['job'] }],
  };
}

function describe(schema: z.core.$ZodType): JsonSchema {
  if (schema instanceof z.ZodOptional) return describe(schema.unwrap());
  if (schema instanceof z.ZodPipe) {
    // A pipe either begins with a step that normalises the input, or ends with one that converts the result.
    const inner = describe(schema.in instanceof z.ZodTransform ? schema.out : schema.in);
    return schema.out instanceof z.ZodArray ? { anyOf: [inner, inner.items] } : inner;
  }
  if (schema instanceof z.ZodObject) {
    const fields = Object.entries(schema.shape);
    return {
      type: 'object',
      properties: Object.fromEntries(fields.map(([key, field]) => [key, describe(field)])),
      required: fields.filter(([, field]) => !(field instanceof z.ZodOptional)).map(([key]) => key),
      additionalProperties: false,
    };
  }
  if (schema instanceof z.ZodRecord) return { type: 'object', additionalProperties: describe(schema.valueType) };
  if (schema instanceof z.ZodArray) return { type: 'array', items: describe(schema.element) };
  if (schema instanceof z.ZodUnion) return { anyOf: schema.options.map(describe) };
  if (schema instanceof z.ZodLiteral) return { const: schema.value };
  if (schema instanceof z.ZodEnum) {
    const typed = schema.options.flatMap((word) =>
      /^(?:true|false|null)$/.test(String(word)) ? [JSON.parse(String(word))] : [],
    );
    return { enum: [...typed, ...schema.options] };
  }
  return schema instanceof z.ZodString ? { type: ['string', 'number', 'boolean'] } : {};
}
