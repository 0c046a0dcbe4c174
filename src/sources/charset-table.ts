// The codecs follow the tables of the web and of Microsoft. This file lists where MySQL's tables differ from those.
import * as codecs from 'iconv-lite/codecs';

export interface Charset {
  readonly codec: Pick<typeof codecs.gbk, 'decode'>;
  /** Returns the length of the code that begins with these two bytes, or 0 if none does. The default is one byte. */
  readonly width?: (first: number, second: number) => number;
  /** Maps a code to MySQL's character for it. A code is its bytes read as one big-endian number. */
  readonly own?: ReadonlyMap<number, string>;
}

const within = (byte: number, low: number, high: number): boolean => byte >= low && byte <= high;
const isEucByte = (byte: number): boolean => within(byte, 0xa1, 0xfe);
const isBig5Trail = (byte: number): boolean => within(byte, 0x40, 0x7e) || isEucByte(byte);

function eucJpWidth(first: number): number {
  if (first < 0x80) return 1;
  return first === 0x8f ? 3 : 2;
}

function gb2312Width(first: number, second: number): number {
  if (first < 0x80) return 1;
  return within(first, 0xa1, 0xf7) && isEucByte(second) ? 2 : 0;
}

function gbkWidth(first: number, second: number): number {
  if (first < 0x80) return 1;
  return first > 0x80 && second >= 0x40 ? 2 : 0;
}

function gb18030Width(first: number, second: number): number {
  return first > 0x80 && within(second, 0x30, 0x39) ? 4 : gbkWidth(first, second);
}

const GEOSTD8_HOLES = [0x81, 0x83, 0x88, 0x8a, 0x8c, 0x8d, 0x8e, 0x8f, 0x90, 0x98, 0x99, 0x9a, 0x9c, 0x9d, 0x9e, 0x9f];

function geostd8Width(byte: number): number {
  return GEOSTD8_HOLES.includes(byte) || (byte >= 0xe6 && byte !== 0xfd) ? 0 : 1;
}

function shiftJisWidth(first: number): number {
  if (first === 0x80) return 0;
  return first < 0x80 || within(first, 0xa1, 0xdf) ? 1 : 2;
}

/** Marks unused codes as invalid. The web's tables map them to control characters. */
function without(...holes: number[]): Charset['width'] {
  return (byte) => (holes.includes(byte) ? 0 : 1);
}

/** Each run is a code and the characters from that code on. A run skips codes whose last byte is not a trail byte. */
function fromRuns(runs: [number, string][], isTrail = (_byte: number): boolean => true): Map<number, string> {
  const own = new Map<number, string>();
  for (let [code, characters] of runs) {
    for (const character of characters) {
      while (!isTrail(code & 0xff)) code++;
      own.set(code++, character);
    }
  }
  return own;
}

function privateUse(first: number, count: number): string {
  return String.fromCharCode(...Array.from({ length: count }, (_, index) => first + index));
}

const BIG5_KANA_AND_CYRILLIC =
  'ヾゝゞ々ぁあぃいぅうぇえぉおかがきぎくぐけげこごさざしじすずせぜそぞただちぢっつづてでとどなにぬねのはば' +
  'ぱひびぴふぶぷへべぺほぼぽまみむめもゃやゅゆょよらりるれろゎわゐゑをんァアィイゥウェエォオカガキギクグケ' +
  'ゲコゴサザシジスズセゼソゾタダチヂッツヅテデトドナニヌネノハバパヒビピフブプヘベペホボポマミムメモャヤュ' +
  'ユョヨラリルレロヮワヰヱヲンヴヵヶДЕЁЖЗИЙКЛМУФХЦЧШЩЪЫЬЭЮЯабвгдеёжзийк' +
  'лмнопрстуфхцчшщъыьэюя①②③④⑤⑥⑦⑧⑨⑩⑴⑵⑶⑷⑸⑹⑺⑻⑼⑽';

const EUC_JP_IBM_EXTENSIONS =
  'ⅰⅱⅲⅳⅴⅵⅶⅷⅸⅹⅠⅡⅢⅣⅤⅥⅦⅧⅨⅩ＇＂㈱№℡炻仼僴凬匇匤\ufa0e咊坙\ufa0f\ufa10增寬峵嵓\ufa11德悅愠' +
  '敎昻晥\ufa12\uf929栁\ufa13\ufa14橫櫢淸淲瀨\ufa15\ufa16甁皂皞\ufa17礰\ufa18\ufa19\ufa1a\ufa1b竧\ufa1c\ufa1d' +
  '綠緖\ufa1e荢\ufa1f薰\ufa20\ufa21蠇\ufa22譿賴赶\ufa23\ufa24\ufa25郞\ufa26鄕\ufa27\ufa28閒\uf9dc\ufa29霻靍' +
  '靑\ufa2a\ufa2b\ufa2c馞髙魲\ufa2d黑';

const EUC_JP_USER_DEFINED: [number, string][] = [
  [0xf5a1, privateUse(0xe000, 940)],
  [0x8ff5a1, privateUse(0xe3ac, 940)],
];

/** MySQL follows the 2005 edition, in which these are private-use characters. */
const GB18030_OWN = fromRuns([
  [0xa3a0, '\ue5e5'],
  [0xa6d9, privateUse(0xe78d, 7)],
  [0xa6ec, '\ue794\ue795'],
  [0xa6f3, '\ue796'],
  [0xfe59, '\ue81e'],
  [0xfe61, '\ue826'],
  [0xfe66, '\ue82b\ue82c'],
  [0xfe6d, '\ue832'],
  [0xfe7e, '\ue843'],
  [0xfe90, '\ue854'],
  [0xfea0, '\ue864'],
]);

/** The keys are MySQL's names. UTF-8 needs no entry. */
export const CHARSETS: Readonly<Record<string, Charset>> = {
  armscii8: {
    codec: codecs.cp28591,
    own: fromRuns([
      [0xa1, '❁§։)(»«—.՝,-՟…՜՛՞'],
      [0xb2, 'ԱաԲբԳգԴդԵեԶզԷէԸըԹթԺժԻիԼլԽխԾծԿկՀհՁձՂղՃճՄմՅյՆնՇշՈոՉչՊպՋջՌռՍսՎվՏտՐրՑցՒւՓփՔքՕօՖֆ'],
      [0xfe, "’'"],
    ]),
  },
  ascii: { codec: codecs.cp20127 },
  big5: {
    codec: codecs.cp950,
    width: (first) => (first < 0x80 ? 1 : 2),
    own: fromRuns(
      [
        [0xa145, '\u2022'],
        [0xa14e, '\uff64'],
        [0xa1c2, '\u203e'],
        [0xa1e3, '\u223c'],
        [0xa1f2, '\u2641\u2609'],
        [0xa241, '\uff0f\uff3c'],
        [0xa244, '\u00a5'],
        [0xa246, '\u00a2\u00a3'],
        [0xc6a1, BIG5_KANA_AND_CYRILLIC],
      ],
      isBig5Trail,
    ),
  },
  cp1250: { codec: codecs.windows1250, width: without(0x81, 0x83, 0x88, 0x90, 0x98) },
  cp1251: { codec: codecs.windows1251, width: without(0x98) },
  cp1256: { codec: codecs.windows1256 },
  cp1257: { codec: codecs.windows1257, width: without(0x81, 0x83, 0x88, 0x8a, 0x8c, 0x90, 0x98, 0x9a, 0x9c, 0x9f) },
  cp850: { codec: codecs.cp850 },
  cp852: { codec: codecs.cp852 },
  cp866: { codec: codecs.ibm866, own: fromRuns([[0xfc, '\u207f\u00b2']]) },
  cp932: { codec: codecs.shiftjis, width: shiftJisWidth },
  dec8: {
    codec: codecs.cp28591,
    width: without(0xa4, 0xa6, 0xac, 0xad, 0xae, 0xaf, 0xb4, 0xb8, 0xbe, 0xd0, 0xde, 0xf0, 0xfe, 0xff),
    own: fromRuns([
      [0xa8, '¤'],
      [0xd7, 'Œ'],
      [0xdd, 'Ÿ'],
      [0xf7, 'œ'],
      [0xfd, 'ÿ'],
    ]),
  },
  eucjpms: {
    codec: codecs.eucjp,
    width: eucJpWidth,
    own: fromRuns([[0x8fa2c3, '\uffe4'], [0x8ff3f3, EUC_JP_IBM_EXTENSIONS], ...EUC_JP_USER_DEFINED], isEucByte),
  },
  euckr: { codec: codecs.euckr },
  gb18030: { codec: codecs.gb18030, width: gb18030Width, own: GB18030_OWN },
  gb2312: {
    codec: codecs.gb18030,
    width: gb2312Width,
    own: new Map([...GB18030_OWN, [0xa1a4, '\u30fb'], [0xa1aa, '\u2015']]),
  },
  gbk: { codec: codecs.gb18030, width: gbkWidth, own: GB18030_OWN },
  geostd8: {
    codec: codecs.windows1252,
    width: geostd8Width,
    own: fromRuns([
      [0xc0, 'აბგდევზჱთიკლმნჲოპჟრსტჳუფქღყშჩცძწჭხჴჯჰჵ'],
      [0xfd, '№'],
    ]),
  },
  greek: { codec: codecs.iso88597, own: fromRuns([[0xa1, '\u02bd\u02bc']]) },
  hebrew: { codec: codecs.iso88598, own: fromRuns([[0xaf, '\u203e']]) },
  hp8: { codec: codecs.hproman8 },
  keybcs2: { codec: codecs.cp437, own: fromRuns([[0x80, 'ČüéďäĎŤčěĚĹÍľĺÄÁÉžŽôöÓůÚýÖÜŠĽÝŘťáíóúňŇŮÔšřŕŔ']]) },
  koi8r: { codec: codecs.koi8r },
  koi8u: {
    codec: codecs.koi8u,
    own: fromRuns([
      [0x95, '\u2022'],
      [0xae, '\u255d'],
      [0xbe, '\u256c'],
    ]),
  },
  latin1: { codec: codecs.windows1252 },
  latin2: { codec: codecs.iso88592 },
  latin5: { codec: codecs.cp28599 },
  latin7: { codec: codecs.iso885913 },
  macce: { codec: codecs.maccenteuro },
  macroman: { codec: codecs.macintosh },
  sjis: {
    codec: codecs.shiftjis,
    width: shiftJisWidth,
    own: fromRuns([
      [0x815f, '\\\u301c\u2016'],
      [0x817c, '\u2212'],
      [0x8191, '\u00a2\u00a3'],
      [0x81ca, '\u00ac'],
    ]),
  },
  swe7: {
    codec: codecs.cp20127,
    width: without(0x7f),
    own: fromRuns([
      [0x40, 'É'],
      [0x5b, 'ÄÖÅÜ'],
      [0x60, 'é'],
      [0x7b, 'äöåü'],
    ]),
  },
  tis620: { codec: codecs.cp28601, width: without(0xa0) },
  ucs2: { codec: codecs.utf16be },
  ujis: {
    codec: codecs.eucjp,
    width: eucJpWidth,
    own: fromRuns(
      [
        [0xa1c0, '\\\u301c\u2016'],
        [0xa1dd, '\u2212'],
        [0xa1f1, '\u00a2\u00a3'],
        [0xa2cc, '\u00ac'],
        [0x8fa2b7, '~'],
        ...EUC_JP_USER_DEFINED,
      ],
      isEucByte,
    ),
  },
  utf16: { codec: codecs.utf16be },
  utf16le: { codec: codecs.utf16le },
  utf32: { codec: codecs.utf32be },
};

/** Alibaba may send Java's names, which are written here without their punctuation. */
export const JAVA_CHARSETS: Readonly<Record<string, Charset | undefined>> = {
  cp1252: CHARSETS.latin1,
  eucjp: CHARSETS.ujis,
  iso88591: { codec: codecs.cp28591 },
  iso88592: CHARSETS.latin2,
  iso88597: { codec: codecs.iso88597 },
  iso88598: { codec: codecs.iso88598 },
  iso88599: CHARSETS.latin5,
  iso885913: CHARSETS.latin7,
  ms932: CHARSETS.cp932,
  shiftjis: CHARSETS.sjis,
  usascii: CHARSETS.ascii,
  utf16be: CHARSETS.utf16,
  utf32be: CHARSETS.utf32,
  utf32le: { codec: codecs.utf32le },
  windows1250: CHARSETS.cp1250,
  windows1251: CHARSETS.cp1251,
  windows1252: CHARSETS.latin1,
  windows1256: CHARSETS.cp1256,
  windows1257: CHARSETS.cp1257,
  windows31j: CHARSETS.cp932,
};
