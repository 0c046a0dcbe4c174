// kernel.ts gives the kernel these functions.

/** It throws in the host, which ends the kernel's call. `refusal` is a `Refusal`, and `detail` is -1 if there is none. */
export declare function refuse(refusal: i32, detail: i32): void;

export declare function memoryHasGrown(): void;

/** Has the host read the cell that begins at this offset. Returns the cell's index in the host's list. */
export declare function readCell(column: i32, from: i32): i32;
