// Captures by the reference Avro and Protobuf libraries, and jobs as users write them. They are kept outside the project.
import { join } from 'node:path';
import { ROOT } from './cli.js';

const BESIDE = join(ROOT, '../shared');

export const VECTORS = process.env.DTS_VECTORS ?? join(BESIDE, 'vectors');
export const JOBS = process.env.DTS_JOBS ?? join(BESIDE, 'jobs');
