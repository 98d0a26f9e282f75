// What the routes under /api answer. The Go types are the source.

interface Summary {
  read_only: boolean;
  workspaces: number;
  read: number;
  questions: number;
  revision: string;
}

type Counts = Record<string, number>;

interface RunRef {
  workspace: string;
  target: string;
}

interface Row extends RunRef {
  path: string;
  name: string;
  title?: string;
  status: string;
  state?: string;
  counts?: Counts;
  questions?: number;
  note?: string;
  changed?: string;
}

interface Overview {
  rows: Row[];
  total: number;
  offset: number;
  page_size: number;
  counts: Counts;
}

interface Run extends Row {
  live: boolean;
  next?: string;
  problem?: string;
  answerable: number;
  tokens?: number;
  cost?: number;
  past?: number;
  values?: Record<string, string>;
  pull_requests?: string[];
  control?: Control;
}

interface Control {
  resume: boolean;
  stop: boolean;
  output?: string;
  fault?: string;
}

interface RunSummary {
  number: number;
  status: string;
  started: string;
  seconds: number;
  values?: Record<string, string>;
  nodes: Counts;
  failed?: string[];
  tokens_in: number;
  tokens_out: number;
  cost: number | null;
  pruned?: boolean;
}

interface RunPage {
  runs: RunSummary[];
  total: number;
  offset: number;
  page_size: number;
  problem?: string;
}

interface EarlierAttempt {
  run: number;
  status: string;
  ended: string;
  seconds: number;
  cached?: string;
  note?: string;
  output?: string;
}

interface Brief {
  id: string;
  kind: string;
  status: string;
  label?: string;
  note?: string;
  outdated?: boolean;
}

interface Drawn extends Brief {
  after: string[];
  hidden?: number;
  fold?: string;
  members?: number;
}

interface Picture {
  nodes: Drawn[];
  annotations: { from: string; to: string; kind: string }[];
  open?: string[];
  partial?: boolean;
  total: number;
}

interface NodePage {
  nodes: Brief[];
  total: number;
  offset: number;
  page_size: number;
}

interface Attempt {
  status: string;
  number?: string;
  round?: string;
  killed?: boolean;
  started: string;
  seconds: number;
  note?: string;
  output?: string;
}

interface NodeDetail extends Brief {
  keys: [string, string][];
  evidence: [string, string][];
  attempts: Attempt[];
  rounds?: { round: number; verdict: string; files?: string[]; log?: string }[];
  proposal?: Offer;
  outline?: Outline;
  calls?: boolean;
  transcript?: string;
  pull_request?: string;
  problem?: string;
}

interface Output {
  text: string;
  skipped: number;
  live: boolean;
}

interface Exchange {
  time: string;
  provider: string;
  model?: string;
  attempt: number;
  sent: { role: string; text: string }[];
  settings?: string;
  outcome?: string;
  reply?: string;
  error?: string;
  truncated?: boolean;
  usage: { tokens_in: number; tokens_out: number; known: boolean };
}

interface Exchanges {
  exchange?: Exchange;
  index: number;
  total: number;
  problem?: string;
}

interface Bar {
  at: number;
  seconds: number;
  status: string;
  critical?: boolean;
  killed?: boolean;
}

interface Timeline {
  lanes: { node: string; status: string; bars: Bar[] }[];
  omitted: number;
  seconds: number;
  pauses: { at: number; seconds: number }[];
  concurrency: number[];
  critical_nodes: number;
  critical_seconds: number;
}

interface Verdict {
  node: string;
  command: string;
  passed: boolean;
  exit: string;
  outdated?: boolean;
}

interface FileStat {
  path: string;
  from?: string;
  added: number;
  removed: number;
}

interface Outline {
  files: FileStat[];
  marks: Record<number, number[]>;
}

interface Draft extends Outline {
  rejected?: boolean;
  previous?: Outline & { digest: string; diff: string };
}

interface Dropped {
  from: string;
  why: string;
  verdicts?: Verdict[];
}

interface Seen extends RunRef {
  node: string;
  ticket: string;
  digest: string;
}

interface Offer {
  content: string;
  from?: string;
  files?: string[];
  diff?: string;
  verdicts?: Verdict[];
  explanation?: string;
  warnings?: string[];
  edited_by?: string;
}

interface Asked extends RunRef {
  node: string;
  ticket: string;
  contents: string[];
  detail?: string;
  declined?: boolean;
  name: string;
  places?: { file: string; line: number; within?: string }[];
  conflicts?: string[];
}

interface Group {
  review?: { question?: string; options: Offer[]; redraftable: boolean; rejections?: { by: string; at: string; reason?: string; redraft?: boolean }[] };
  operation?: string;
  problem?: string;
  members: Asked[];
  joint?: boolean;
  diff_of?: string;
  drafts?: Draft[];
  dropped?: Dropped[];
}

interface Queue {
  groups: Group[];
  next?: string;
  total: number;
  offset: number;
  page_size: number;
}

interface Outcome extends RunRef {
  node: string;
  error?: string;
  stale?: boolean;
  resumed?: boolean;
  batch?: boolean;
  stands?: string;
  same?: boolean;
  next?: string;
}
