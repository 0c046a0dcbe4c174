import alibaba.Field;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.avro.io.BinaryDecoder;
import org.apache.avro.io.DecoderFactory;
import org.apache.avro.specific.SpecificData;
import org.apache.avro.specific.SpecificDatumReader;
import org.apache.avro.util.Utf8;
import org.apache.flink.api.common.serialization.DeserializationSchema;
import org.apache.flink.util.Collector;
import org.apache.kafka.clients.consumer.ConsumerRecord;

/** Avro's generated classes, through its fast reader, with the decoder and the record reused. */
final class AlibabaReader extends Reader {
  private static final int BIGINT = 8;
  private static final Utf8 GTID = new Utf8("GTID");
  private final Map<String, Table> tables = new HashMap<>();
  private transient SpecificDatumReader<alibaba.Record> reader;
  private transient BinaryDecoder decoder;
  private transient alibaba.Record record;
  /** Only a BEGIN has it. */
  private transient String gtid;

  @Override
  public void open(DeserializationSchema.InitializationContext context) {
    SpecificData data = SpecificData.get();
    data.setFastReaderEnabled(true);
    reader = new SpecificDatumReader<>(alibaba.Record.SCHEMA$, alibaba.Record.SCHEMA$, data);
  }

  @Override
  public void deserialize(ConsumerRecord<byte[], byte[]> message, Collector<Change> out) throws IOException {
    decoder = DecoderFactory.get().binaryDecoder(message.value(), decoder);
    record = reader.read(record, decoder);
    if (record.getOperation() == alibaba.Operation.BEGIN) gtid = record.getTags().get(GTID).toString();
    String op =
        switch (record.getOperation()) {
          case INSERT -> "insert";
          case UPDATE -> "update";
          case DELETE -> "delete";
          default -> null;
        };
    if (op == null) return;
    List<?> fields = (List<?>) record.getFields();
    Change change = new Change();
    change.op = op;
    change.table = tableOf(fields);
    change.before = image(fields, (List<?>) record.getBeforeImages());
    change.after = image(fields, (List<?>) record.getAfterImages());
    change.time = record.getSourceTimestamp();
    change.checksum = checksum(ByteBuffer.wrap(message.value()));
    change.format = "alibaba-avro";
    change.partition = message.partition();
    change.offset = message.offset();
    change.transaction = gtid;
    change.position = record.getSourcePosition().toString();
    emit(change, out);
  }

  private Table tableOf(List<?> fields) throws IOException {
    String name = record.getObjectName().toString();
    if (tables.containsKey(name)) return tables.get(name);
    List<String> key = new ArrayList<>();
    String keyInfo = record.getTags().get(new Utf8("pk_uk_info")).toString();
    new ObjectMapper().readTree(keyInfo).get("PRIMARY").forEach(column -> key.add(column.asText()));
    List<String> columns = fields.stream().map(field -> ((Field) field).getName().toString()).toList();
    String[] parts = name.split("\\.");
    tables.put(name, new Table(parts[0], parts[1], columns, key));
    return tables.get(name);
  }

  private static Object[] image(List<?> fields, List<?> cells) {
    if (cells == null) return null;
    Object[] image = new Object[cells.size()];
    for (int at = 0; at < image.length; at++) image[at] = cell(cells.get(at), (Field) fields.get(at));
    return image;
  }

  private static Object cell(Object cell, Field field) {
    if (cell == null) return null;
    if (cell instanceof alibaba.IntegerCell integer) {
      String digits = integer.getValue().toString();
      return field.getDataTypeNumber() == BIGINT ? digits : (Object) Long.valueOf(digits);
    }
    if (cell instanceof alibaba.CharacterCell text) {
      ByteBuffer bytes = text.getValue();
      return new String(bytes.array(), bytes.position(), bytes.remaining(), StandardCharsets.UTF_8);
    }
    if (cell instanceof alibaba.Decimal decimal) return decimal.getValue().toString();
    if (cell instanceof alibaba.TextObject text) return text.getValue().toString();
    if (cell instanceof alibaba.Timestamp time) return Texts.instant(time.getTimestamp(), time.getMillis());
    alibaba.DateTime at = (alibaba.DateTime) cell;
    return Texts.dateTime(at.getYear(), at.getMonth(), at.getDay(), at.getHour(), at.getMinute(), at.getSecond(), at.getMillis())
        .toString();
  }
}
