/** The base of every error that the memory raises. `detail` names the cause. */
export class LedgerError extends Error {
  override name = "LedgerError";

  get detail(): string {
    return this.message;
  }
}

/** The request was refused, and nothing was stored. */
export class InvalidInputError extends LedgerError {
  override name = "InvalidInputError";
}

export class TooLargeError extends InvalidInputError {
  override name = "TooLargeError";
}

/** The server does not let this caller do that. */
export class AccessError extends LedgerError {
  override name = "AccessError";
}

/** An id names nothing in this project. */
export class NotFoundError extends LedgerError {
  override name = "NotFoundError";
}

/** The request contradicts what the log already holds, and nothing was stored. */
export class ConflictError extends LedgerError {
  override name = "ConflictError";
}

/** The server or its database cannot be used now. A retry with the same key is safe. */
export class UnavailableError extends LedgerError {
  override name = "UnavailableError";
}

const BY_STATUS: Record<number, typeof LedgerError> = {
  400: InvalidInputError,
  401: AccessError,
  403: AccessError,
  404: NotFoundError,
  408: UnavailableError,
  409: ConflictError,
  413: TooLargeError,
  422: InvalidInputError,
  429: UnavailableError,
  502: UnavailableError,
  503: UnavailableError,
  504: UnavailableError,
};

export function errorFor(status: number, detail: string): LedgerError {
  return new (BY_STATUS[status] ?? LedgerError)(detail);
}
