import static org.apache.flink.table.api.DataTypes.BIGINT;
import static org.apache.flink.table.api.DataTypes.DECIMAL;
import static org.apache.flink.table.api.DataTypes.INT;
import static org.apache.flink.table.api.DataTypes.STRING;
import static org.apache.flink.table.api.DataTypes.TIMESTAMP;

import java.math.BigDecimal;
import java.net.URI;
import java.time.LocalDateTime;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.connector.jdbc.JdbcExecutionOptions;
import org.apache.flink.connector.jdbc.core.database.dialect.JdbcDialect;
import org.apache.flink.connector.jdbc.core.table.sink.JdbcOutputFormatBuilder;
import org.apache.flink.connector.jdbc.internal.GenericJdbcSinkFunction;
import org.apache.flink.connector.jdbc.internal.options.InternalJdbcConnectionOptions;
import org.apache.flink.connector.jdbc.internal.options.JdbcDmlOptions;
import org.apache.flink.connector.jdbc.mysql.database.dialect.MySqlDialect;
import org.apache.flink.connector.jdbc.postgres.database.dialect.PostgresDialect;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.table.data.DecimalData;
import org.apache.flink.table.data.GenericRowData;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.data.StringData;
import org.apache.flink.table.data.TimestampData;
import org.apache.flink.table.runtime.typeutils.InternalTypeInfo;
import org.apache.flink.table.types.DataType;
import org.apache.flink.table.types.logical.LogicalType;
import org.apache.flink.table.types.logical.RowType;
import org.apache.flink.types.RowKind;

/** The upsert sink that Flink SQL makes of a `jdbc` table with a primary key. It folds each batch by that key. */
final class Mirror {
  /** This is as many as the relay takes. */
  private static final int BATCH_ROWS = 10000;
  private static final String POSTGRES_SETTINGS = "reWriteBatchedInserts=true";
  /** Batches become one statement, and nothing is asked twice. Like the relay's, the connection has no TLS. */
  private static final String MYSQL_SETTINGS =
      "rewriteBatchedStatements=true&cachePrepStmts=true&useLocalSessionState=true&sslMode=DISABLED"
          + "&connectionTimeZone=UTC&forceConnectionTimeZoneToSession=true";
  private static final String[] COLUMNS =
      "id order_no customer_id status quantity total currency city address note placed_at updated_at".split(" ");
  private static final DataType[] TYPES = {
    BIGINT(), STRING(), INT(), STRING(), INT(), DECIMAL(12, 2), STRING(), STRING(), STRING(), STRING(), TIMESTAMP(6), TIMESTAMP(0)
  };

  static void addTo(DataStream<Change> changes, URI database) {
    boolean isMysql = database.getScheme().equals("mysql");
    JdbcDialect dialect = isMysql ? new MySqlDialect() : new PostgresDialect();
    // MySQL's dialect quotes the whole name, so there the URL names the database.
    String table = isMysql ? "orders" : "shop.orders";
    String place = database.getHost() + ':' + database.getPort() + database.getPath();
    String url = isMysql ? "jdbc:mysql://" + place + '?' + MYSQL_SETTINGS : "jdbc:postgresql://" + place + '?' + POSTGRES_SETTINGS;
    var connection =
        InternalJdbcConnectionOptions.builder()
            .setDBUrl(url + "&user=" + database.getUserInfo())
            .setDialect(dialect)
            .setTableName(table);
    var statements =
        JdbcDmlOptions.builder().withDialect(dialect).withTableName(table).withFieldNames(COLUMNS).withKeyFields("id");
    var output =
        new JdbcOutputFormatBuilder()
            .setJdbcOptions(connection.build())
            .setJdbcDmlOptions(statements.build())
            .setJdbcExecutionOptions(JdbcExecutionOptions.builder().withBatchSize(BATCH_ROWS).withBatchIntervalMs(1000).build())
            .setFieldDataTypes(TYPES)
            .build();
    changes.map(Mirror::rowOf).returns(rowType()).addSink(new GenericJdbcSinkFunction<>(output));
  }

  private static TypeInformation<RowData> rowType() {
    LogicalType[] types = new LogicalType[TYPES.length];
    for (int at = 0; at < types.length; at++) types[at] = TYPES[at].getLogicalType();
    return InternalTypeInfo.of(RowType.of(types, COLUMNS));
  }

  private static RowData rowOf(Change change) {
    Object[] cells = change.after == null ? change.before : change.after;
    GenericRowData row = new GenericRowData(change.after == null ? RowKind.DELETE : RowKind.UPDATE_AFTER, cells.length);
    for (int at = 0; at < cells.length; at++) if (cells[at] != null) row.setField(at, field(cells[at], TYPES[at]));
    return row;
  }

  private static Object field(Object cell, DataType type) {
    return switch (type.getLogicalType().getTypeRoot()) {
      case BIGINT -> Long.valueOf((String) cell);
      case INTEGER -> ((Long) cell).intValue();
      case DECIMAL -> DecimalData.fromBigDecimal(new BigDecimal((String) cell), 12, 2);
      case TIMESTAMP_WITHOUT_TIME_ZONE -> TimestampData.fromLocalDateTime(LocalDateTime.parse(((String) cell).replace("Z", "")));
      default -> StringData.fromString((String) cell);
    };
  }
}
