import java.sql.DriverManager;
import java.sql.SQLException;
import java.util.List;
import java.util.concurrent.FutureTask;

/** usage: Host LIBRARY DATABASE QUERY...; prints each query's value, from two threads in turn. */
class Host {
  static Void printValues(String[] arguments) throws SQLException {
    var url = "jdbc:sqlite:" + arguments[1] + "?enable_load_extension=true";
    try (var db = DriverManager.getConnection(url)) {
      try (var load = db.prepareStatement("SELECT load_extension(?)")) {
        load.setString(1, arguments[0]);
        load.execute();
      }
      for (var query : List.of(arguments).subList(2, arguments.length)) {
        try (var statement = db.createStatement(); var rows = statement.executeQuery(query)) {
          rows.next();
          System.out.println(rows.getString(1));
        }
      }
    }
    return null;
  }

  public static void main(String[] arguments) throws Exception {
    Class.forName("org.sqlite.JDBC");
    for (int i = 0; i < 2; i++) {
      var task = new FutureTask<>(() -> printValues(arguments));
      new Thread(task).start();
      task.get();
    }
  }
}
